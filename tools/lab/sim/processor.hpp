#pragma once

#include "core/backend/cpu_backend.hpp"
#include "daemon/base/ids.hpp"
#include "tools/lab/sim/profile.hpp"

namespace freshet::lab {

struct Hardware {
  unsigned cores;
  GroupCosts checks;
  bool checks_on_gpu;
  double block_scale;  // A full block over a simulated one.
};

// A machine's cores, and the backend that runs on them. It does the arithmetic on tiny blocks, and charges
// the time that full ones would take. Simulated links need no cipher, so that is charged and not run.
class Processor final : public CpuBackend {
 public:
  // Without hardware, jobs never wait for a core and their bytes cost nothing.
  explicit Processor(const std::optional<Hardware>& hardware)
      : hardware_(hardware), free_at_(hardware ? hardware->cores : 0) {}

  // When a job that comes now has ended, with all the work that it has asked for since the last call.
  Instant finish_job(Instant now, Duration fixed_time);

  [[nodiscard]] std::size_t ideal_batch_bytes() const override;
  Payloads seal(std::span<const RecordJob> records) override;
  Payloads open(std::span<const RecordJob> records) override { return seal(records); }
  std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) override;
  Bytes hash(const HashKey& key, std::span<const PayloadRef> payloads) override;
  bool holds(const HashKey& key, const HashEquation& equation) override;
  std::vector<Payloads> mix(std::span<const MixJob> jobs) override;
  Pending<Folded> fold(const FoldJob& job) override;
  std::vector<Payloads> decode(std::span<const DecodeJob> jobs) override;

 private:
  void charge(std::span<const PayloadRef> payloads, double seconds_per_byte);

  const std::optional<Hardware>& hardware_;
  std::vector<Instant> free_at_;  // One a core.
  Instant gpu_free_at_{};
  double seconds_charged_ = 0;
  double seconds_of_checks_ = 0;
};

}  // namespace freshet::lab
