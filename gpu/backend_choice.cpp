#include "gpu/backend_choice.hpp"

#include "core/backend/cpu_backend.hpp"
#include "gpu/card_backend.hpp"

namespace freshet {

std::unique_ptr<Backend> make_backend(const BackendOptions& options) {
  if (options.kind == BackendKind::kCpu) return std::make_unique<CpuBackend>();
  if (options.kind == BackendKind::kGpu) return gpu::open_card(options);
  try {
    return gpu::open_card(options);
  } catch (const gpu::NoGpu&) {
    return std::make_unique<CpuBackend>();
  } catch (const Error& unusable) {
    if (options.warn) options.warn(std::string("working on the CPU: ") + unusable.what());
    return std::make_unique<CpuBackend>();
  }
}

}  // namespace freshet
