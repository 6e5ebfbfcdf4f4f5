#pragma once

#include "core/rsa/operations.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

// An rsa::Exponentiate. Sizes may mix.
std::vector<Bytes> exponentiate(Device& device, std::span<const rsa::Power> powers);

}  // namespace freshet::gpu
