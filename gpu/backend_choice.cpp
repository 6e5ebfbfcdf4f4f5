#include "gpu/backend_choice.hpp"

#include "gpu/gpu_backend.hpp"

namespace freshet {
namespace {

class CudaDriver final : public gpu::Driver {
 public:
  explicit CudaDriver(BackendOptions options) : options_(std::move(options)) {}

  bool is_shareable() override { return gpu::is_shareable(options_); }
  std::unique_ptr<Backend> open() override { return gpu::open_gpu(options_); }

 private:
  BackendOptions options_;
};

template <class Pointer>
Pointer choose(const BackendOptions& options, Pointer (*open)(const BackendOptions&)) {
  if (options.kind == BackendKind::kCpu) return nullptr;
  if (options.kind == BackendKind::kGpu) return open(options);
  try {
    CudaDriver driver(options);
    gpu::require_shareable(driver);
    return open(options);
  } catch (const gpu::NoGpu&) {
    return nullptr;
  } catch (const Error& unusable) {
    if (options.warn) options.warn(std::string("working on the CPU: ") + unusable.what());
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<gpu::GpuBackend> choose_gpu(const BackendOptions& options) {
  return choose(options, gpu::open_gpu);
}

std::shared_ptr<gpu::Device> choose_device(const BackendOptions& options) {
  return choose(options, gpu::open_device);
}

std::unique_ptr<RoutedBackend> make_backend(const BackendOptions& options) {
  if (options.kind == BackendKind::kCpu) return std::make_unique<RoutedBackend>();
  if (options.kind == BackendKind::kGpu) return std::make_unique<RoutedBackend>(gpu::open_gpu(options));
  try {
    auto on_demand = std::make_unique<gpu::OnDemandGpu>(std::make_unique<CudaDriver>(options), options.warn);
    on_demand->start();
    return std::make_unique<RoutedBackend>(std::move(on_demand), std::make_unique<gpu::Calibration>());
  } catch (const gpu::NoGpu&) {
    return std::make_unique<RoutedBackend>();
  }
}

}  // namespace freshet
