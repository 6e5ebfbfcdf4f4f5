#include "gpu/backend_choice.hpp"

#include "gpu/card_backend.hpp"

namespace freshet {

std::unique_ptr<gpu::CardBackend> choose_card(const BackendOptions& options) {
  if (options.kind == BackendKind::kCpu) return nullptr;
  if (options.kind == BackendKind::kGpu) return gpu::open_card(options);
  try {
    return gpu::open_card(options);
  } catch (const gpu::NoGpu&) {
    return nullptr;
  } catch (const Error& unusable) {
    if (options.warn) options.warn(std::string("working on the CPU: ") + unusable.what());
    return nullptr;
  }
}

std::unique_ptr<RoutedBackend> make_backend(const BackendOptions& options) {
  return std::make_unique<RoutedBackend>(choose_card(options), options.kind, options.warn);
}

}  // namespace freshet
