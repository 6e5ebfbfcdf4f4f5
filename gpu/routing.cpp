#include "gpu/routing.hpp"

#include <limits>

namespace freshet::gpu {
namespace {

// First guesses in seconds, from docs/performance.md, which Calibration corrects. A call to the GPU costs a
// fixed wait and its bytes' trip over the bus; beside those, the kernels' own time hardly counts.
constexpr double kGpuCall = 120e-6;
constexpr double kGpuHashCall = 400e-6;
constexpr double kGpuRsaCall = 500e-6;
constexpr double kBusByte = 1 / 20e9;

constexpr double kCoreRistrettoWord = 1e-6;
constexpr double kCoreModp1024Word = 9e-6;
constexpr double kCoreModp2048Word = 32e-6;
constexpr double kWordsPerBase = 8;
constexpr double kCoreMixTerm = 1.1e-9;
constexpr double kCoreDecodeTerm = 8e-9;
constexpr double kCoreDigestByte = 1 / 1.4e9;
constexpr double kCoreRsaPublic = 60e-6;

constexpr double kNeverOnGpu = std::numeric_limits<double>::infinity();
// A data thread's batch is below this and in its core's cache. Its sockets would stand still while it waited
// for digests from a GPU. It need not wait for a fold.
constexpr double kCachedBytes = 1 << 20;

double total_bytes(std::span<const PayloadRef> payloads) {
  std::size_t bytes = 0;
  for (const PayloadRef& payload : payloads) bytes += payload->size();
  return static_cast<double>(bytes);
}

double core_hash_seconds(const HashKey& key, std::size_t hashes) {
  const auto words = static_cast<double>(hashes * key.words());
  if (key.group().id() == GroupId::kRistretto255) return words * kCoreRistrettoWord;
  return words * (key.group().id() == GroupId::kModp1024 ? kCoreModp1024Word : kCoreModp2048Word);
}

void add_product(Workload& workload, std::size_t words, std::size_t inputs, std::size_t outputs,
                 double term_seconds) {
  workload.items += outputs;
  workload.core_seconds += static_cast<double>(words * inputs * outputs) * term_seconds;
  workload.gpu_seconds += static_cast<double>(words * (inputs + outputs) * kCodedWordBytes) * kBusByte;
}

}  // namespace

Workload hash_workload(const HashKey& key, std::span<const PayloadRef> payloads) {
  return {Service::kHash, payloads.size(), core_hash_seconds(key, payloads.size()),
          kGpuHashCall + total_bytes(payloads) * kBusByte};
}

Workload check_workload(const HashKey& key, const HashEquation& equation) {
  // A weight of one marks a sum of folded blocks. Such an equation has a base for each block.
  const bool has_sums = std::ranges::count(equation.weights, Scalar::from_u64(1)) > 0 &&
                        equation.exponents.size() >= equation.payloads.size();
  // A base must be decoded first, and so costs as much as several words of a payload's hash.
  const double core_seconds =
      core_hash_seconds(key, 1) * (1 + kWordsPerBase * static_cast<double>(equation.exponents.size()) /
                                           static_cast<double>(key.words())) +
      static_cast<double>(equation.payloads.size() * key.words()) * kCoreDecodeTerm;
  return {Service::kCheck, has_sums ? equation.exponents.size() : equation.payloads.size(), core_seconds,
          kGpuHashCall + total_bytes(equation.payloads) * kBusByte, !has_sums};
}

Workload mix_workload(std::span<const MixJob> jobs) {
  Workload workload{Service::kMix, 0, 0, kGpuCall};
  for (const MixJob& job : jobs)
    add_product(workload, job.words, job.inputs.size(), job.weights.rows(), kCoreMixTerm);
  return workload;
}

// It counts as digests. Its packets count as checked when their sum is tested.
Workload fold_workload(const FoldJob& job) {
  const double digested = total_bytes(std::span(job.inputs).first(job.to_digest));
  Workload workload{Service::kDigest, 0, digested * kCoreDigestByte, kGpuCall};
  add_product(workload, job.words, job.inputs.size(), 1, kCoreDecodeTerm / 2);
  workload.items = job.to_digest;
  workload.overlaps = true;
  return workload;
}

Workload decode_workload(std::span<const DecodeJob> jobs) {
  Workload workload{Service::kDecode, 0, 0, kGpuHashCall};
  for (const DecodeJob& job : jobs)
    add_product(workload, job.words, job.packets.size(), job.wanted.size(), kCoreDecodeTerm);
  return workload;
}

Workload digest_workload(std::span<const PayloadRef> messages) {
  const double bytes = total_bytes(messages);
  return {Service::kDigest, messages.size(), bytes * kCoreDigestByte,
          bytes < kCachedBytes ? kNeverOnGpu : kGpuCall + bytes * kBusByte};
}

Workload cipher_workload(Service service, std::span<const RecordJob> records) {
  return {service, records.size(), 0, kNeverOnGpu};
}

Workload rsa_workload(std::size_t public_operations) {
  return {Service::kRsa, public_operations, static_cast<double>(public_operations) * kCoreRsaPublic,
          kGpuRsaCall};
}

}  // namespace freshet::gpu
