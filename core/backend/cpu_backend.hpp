#pragma once

#include "core/backend/backend.hpp"
#include "core/util/cpu_features.hpp"

namespace freshet {

// Works on the calling thread. It has no state, so one may be made wherever it is needed.
class CpuBackend : public ExtendedBackend {
 public:
  explicit CpuBackend(Isa isa = best_isa()) : isa_(isa) {}

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  // With its results, a batch stays in a core's own cache from one step to the next.
  [[nodiscard]] std::size_t ideal_batch_bytes() const override { return std::size_t{512} << 10; }
  // Records are opened and sealed in place, so twice as many fit, and share the reduction of a fold.
  [[nodiscard]] std::size_t record_batch_bytes() const override { return 2 * ideal_batch_bytes(); }
  PayloadDraft allocate(std::size_t size) override { return allocate_host_payload(size); }
  Bytes hash(const HashKey& key, std::span<const PayloadRef> payloads) override;
  bool holds(const HashKey& key, const HashEquation& equation) override;
  std::vector<Payloads> mix(std::span<const MixJob> jobs) override;
  std::vector<Payloads> decode(std::span<const DecodeJob> jobs) override;
  std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) override;
  Payloads seal(std::span<const RecordJob> records) override;
  Payloads open(std::span<const RecordJob> records) override;
  std::vector<Digest> sha256(std::span<const PayloadRef> messages) override;
  std::vector<bool> verify_pss(std::span<const PssJob> jobs) override;
  std::vector<Bytes> encrypt_oaep(std::span<const OaepJob> jobs) override;
  std::vector<Bytes> mod_exp(std::span<const ModExpJob> jobs) override;

 private:
  PayloadDraft output_for(const RecordJob& record, std::size_t size);

  Isa isa_;
};

}  // namespace freshet
