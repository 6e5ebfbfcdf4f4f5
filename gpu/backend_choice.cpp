#include "gpu/backend_choice.hpp"

#include "gpu/card_backend.hpp"

namespace freshet {
namespace {

template <class Pointer>
Pointer choose(const BackendOptions& options, Pointer (*open)(const BackendOptions&)) {
  if (options.kind == BackendKind::kCpu) return nullptr;
  if (options.kind == BackendKind::kGpu) return open(options);
  try {
    return open(options);
  } catch (const gpu::NoGpu&) {
    return nullptr;
  } catch (const Error& unusable) {
    if (options.warn) options.warn(std::string("working on the CPU: ") + unusable.what());
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<gpu::CardBackend> choose_card(const BackendOptions& options) {
  return choose(options, gpu::open_card);
}

std::shared_ptr<gpu::Device> choose_device(const BackendOptions& options) {
  return choose(options, gpu::open_device);
}

std::unique_ptr<RoutedBackend> make_backend(const BackendOptions& options) {
  return std::make_unique<RoutedBackend>(choose_card(options), options.kind, options.warn);
}

}  // namespace freshet
