#pragma once

#include "tools/research/ciphers/engine.hpp"

namespace freshet::crypt {

// Only in a build with CUDA. The cipher is not serial.
std::unique_ptr<Engine> make_gpu_engine(const Cipher& cipher, const std::shared_ptr<gpu::Device>& device);

}  // namespace freshet::crypt
