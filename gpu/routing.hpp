// Which processor finishes a batch sooner.
#pragma once

#include "core/backend/backend.hpp"

namespace freshet::gpu {

enum class Service { kHash, kCheck, kMix, kDecode, kDigest, kSeal, kOpen, kRsa };

inline constexpr std::array<std::string_view, 8> kServiceNames{"hash",   "check", "mix",  "decode",
                                                               "digest", "seal",  "open", "rsa"};

// Backend::ideal_batch_bytes of a GPU.
inline constexpr std::size_t kGpuBatchBytes = std::size_t{4} << 20;

// From this size on, a share is published on the GPU. One core publishes a smaller one, with publisher
// generators, in about the time that a GPU takes to open.
inline constexpr std::uint64_t kMinGpuShareBytes = std::uint64_t{256} << 20;

// A batch, as far as the choice goes. The times are estimates, good to a factor of about two.
struct Workload {
  Service service;
  std::size_t items;  // Blocks, packets, records or signatures: what the counters count.
  double core_seconds;
  double gpu_seconds;     // From host memory to host memory.
  bool is_bulk = true;    // Its inputs are payloads as they came, not a few sums of them.
  bool overlaps = false;  // Its thread does other work while the GPU runs.

  [[nodiscard]] double seconds_saved_by_gpu() const { return core_seconds - gpu_seconds; }
};

Workload hash_workload(const HashKey& key, std::span<const PayloadRef> payloads);
Workload check_workload(const HashKey& key, const HashEquation& equation);
Workload mix_workload(std::span<const MixJob> jobs);
Workload fold_workload(const FoldJob& job);
Workload decode_workload(std::span<const DecodeJob> jobs);
Workload digest_workload(std::span<const PayloadRef> messages);
// Never faster on the GPU, whose cipher is not constant-time.
Workload cipher_workload(Service service, std::span<const RecordJob> records);
Workload rsa_workload(std::size_t public_operations);

}  // namespace freshet::gpu
