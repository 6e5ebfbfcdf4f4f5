#include "tools/lab/sim/processor.hpp"

#include <utility>

#include "tools/lab/sim/links.hpp"

namespace freshet::lab {
namespace {

// Seconds of one core for a byte, from docs/performance.md. The first includes the copy through a socket.
constexpr double kRecordByte = 1 / 1.5e9;
constexpr double kDigestByte = 1 / 1.4e9;
// For each input byte and output packet.
constexpr double kMixByte = 1.1e-9 / kCodedWordBytes;
constexpr double kDecodeByte = 2.5e-9 / kCodedWordBytes;

}  // namespace

Instant Processor::finish_job(Instant now, Duration fixed_time) {
  const Duration work = from_seconds(std::exchange(seconds_charged_, 0));
  const Duration checks = from_seconds(std::exchange(seconds_of_checks_, 0));
  if (!hardware_) return now + fixed_time;
  Instant& core = *std::ranges::min_element(free_at_);
  core = std::max(core, now) + fixed_time + work;
  if (!hardware_->checks_on_gpu || checks == Duration{}) return core += checks;
  return core = gpu_free_at_ = std::max(core, gpu_free_at_) + checks;
}

void Processor::charge(std::span<const PayloadRef> payloads, double seconds_per_byte) {
  if (!hardware_) return;
  for (const PayloadRef& payload : payloads)
    seconds_charged_ += static_cast<double>(payload->size()) * hardware_->block_scale * seconds_per_byte;
}

std::size_t Processor::ideal_batch_bytes() const {
  return CpuBackend::ideal_batch_bytes() /
         (hardware_ ? static_cast<std::size_t>(hardware_->block_scale) : kBlockScale);
}

Payloads Processor::seal(std::span<const RecordJob> records) {
  Payloads payloads(records.size());
  std::ranges::transform(records, payloads.begin(), &RecordJob::input);
  charge(payloads, kRecordByte);
  return payloads;
}

std::vector<Digest> Processor::digest(ParshaParams params, std::span<const PayloadRef> messages) {
  charge(messages, kDigestByte);
  return CpuBackend::digest(params, messages);
}

Bytes Processor::hash(const HashKey& key, std::span<const PayloadRef> payloads) {
  if (hardware_) seconds_of_checks_ += hardware_->checks.each.seconds(payloads.size());
  return CpuBackend::hash(key, payloads);
}

bool Processor::holds(const HashKey& key, const HashEquation& equation) {
  if (hardware_) seconds_of_checks_ += hardware_->checks.batch_seconds(equation.payloads.size());
  return CpuBackend::holds(key, equation);
}

std::vector<Payloads> Processor::mix(std::span<const MixJob> jobs) {
  for (const MixJob& job : jobs) charge(job.inputs, kMixByte * static_cast<double>(job.weights.rows()));
  return CpuBackend::mix(jobs);
}

Pending<Folded> Processor::fold(const FoldJob& job) {
  if (hardware_) seconds_of_checks_ += hardware_->checks.folding_seconds(job.inputs.size());
  charge(std::span(job.inputs).first(job.to_digest), kDigestByte);
  return CpuBackend().fold(job);
}

std::vector<Payloads> Processor::decode(std::span<const DecodeJob> jobs) {
  for (const DecodeJob& job : jobs) charge(job.packets, kDecodeByte * static_cast<double>(job.wanted.size()));
  return CpuBackend::decode(jobs);
}

}  // namespace freshet::lab
