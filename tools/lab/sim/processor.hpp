#pragma once

#include "core/backend/cpu_backend.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::lab {

// A machine's cores, and the backend that runs on them. It does the arithmetic on tiny blocks, and charges
// the time that full ones would take. Simulated links need no cipher, so that is charged and not run.
class Processor final : public CpuBackend {
 public:
  // Without a count, jobs never wait for a core and their bytes cost nothing.
  explicit Processor(std::optional<unsigned> cores) : free_at_(cores.value_or(0)) {}

  // When a job that comes now has ended, with all the work that it has asked for since the last call.
  Instant finish_job(Instant now, Duration fixed_time);

  [[nodiscard]] std::size_t ideal_batch_bytes() const override;
  Payloads seal(std::span<const RecordJob> records) override;
  Payloads open(std::span<const RecordJob> records) override { return seal(records); }
  std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) override;
  bool holds(const HashKey& key, const HashEquation& equation) override;
  std::vector<Payloads> mix(std::span<const MixJob> jobs) override;
  PayloadRef fold(const MixJob& job) override;
  std::vector<Payloads> decode(std::span<const DecodeJob> jobs) override;

 private:
  void charge(std::span<const PayloadRef> payloads, double seconds_per_byte);

  std::vector<Instant> free_at_;  // One a core.
  double seconds_charged_ = 0;
};

}  // namespace freshet::lab
