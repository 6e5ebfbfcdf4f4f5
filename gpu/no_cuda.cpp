#include "gpu/card_backend.hpp"

namespace freshet::gpu {

std::unique_ptr<CardBackend> open_card(const BackendOptions& /*options*/) {
  throw NoGpu("this build of Freshet is CPU-only; rebuild it with the CUDA Toolkit, or use --backend cpu");
}

}  // namespace freshet::gpu
