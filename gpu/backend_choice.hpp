#pragma once

#include "gpu/routed_backend.hpp"

namespace freshet {

namespace gpu {
class GpuBackend;
class Device;
}  // namespace gpu

struct BackendOptions {
  BackendKind kind = BackendKind::kAuto;
  int device = 0;
  std::size_t memory_bytes = 2'000'000'000;  // For tables and buffers on the GPU.
  RoutedBackend::Warn warn;
  bool tensor_cores = true;  // False keeps coding on the integer units, as a GPU before Ampere does.
};

// Opens the GPU now. Null for kCpu. Under kAuto also null where there is no GPU, silently, or an unusable or
// exclusive one, with a warning. Under kGpu one that cannot be opened throws Error.
std::unique_ptr<gpu::GpuBackend> choose_gpu(const BackendOptions& options);

// The same, for code that brings its own kernels.
std::shared_ptr<gpu::Device> choose_device(const BackendOptions& options);

// Under kAuto it does not open the GPU yet.
std::unique_ptr<RoutedBackend> make_backend(const BackendOptions& options);

}  // namespace freshet
