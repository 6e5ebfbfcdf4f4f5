// The figure that stands beside a GPU's peak: one call as a daemon makes it.
#pragma once

#include "gpu/routing.hpp"
#include "tools/lab/bench/run.hpp"

namespace freshet::bench {

// The backend that `freshet` makes of the same --backend, with its GPU open. Payloads start in host memory.
class DaemonBatch {
 public:
  static constexpr std::size_t kPackets = gpu::kGpuBatchBytes / kPacketBytes;

  explicit DaemonBatch(Run& run)
      : run_(run), backend_(make_backend({.kind = run.requested(), .device = run.device()})) {
    backend_->prepare_gpu_hashing(gpu::kMinGpuShareBytes);
  }

  [[nodiscard]] Backend& backend() const { return *backend_; }

  [[nodiscard]] Payloads received(std::span<const PayloadRef> payloads) const {
    return host_copies(*backend_, payloads);
  }

  void report(std::size_t bytes, double seconds) const {
    run_.report({.value = static_cast<double>(bytes) / 1e9 / seconds, .variant = ".daemon"});
  }

 private:
  Run& run_;
  std::unique_ptr<RoutedBackend> backend_;
};

}  // namespace freshet::bench
