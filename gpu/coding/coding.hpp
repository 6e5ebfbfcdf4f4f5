// Backend::mix and Backend::decode. The results stay on the GPU until somebody reads their bytes.
#pragma once

#include "gpu/coding/products.hpp"

namespace freshet::gpu {

std::vector<Payloads> mix(Device& device, std::span<const MixJob> jobs, TensorCores tensor_cores);

std::vector<Payloads> decode(Device& device, std::span<const DecodeJob> jobs, TensorCores tensor_cores);

}  // namespace freshet::gpu
