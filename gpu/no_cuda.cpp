#include "gpu/gpu_backend.hpp"

namespace freshet::gpu {

std::shared_ptr<Device> open_device(const BackendOptions& /*options*/) {
  throw NoGpu("this build of Freshet is CPU-only; rebuild it with the CUDA Toolkit, or use --backend cpu");
}

bool is_shareable(const BackendOptions& options) { return open_device(options) != nullptr; }

std::unique_ptr<GpuBackend> open_gpu(const BackendOptions& options) {
  open_device(options);
  return nullptr;
}

}  // namespace freshet::gpu
