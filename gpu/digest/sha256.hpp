#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

// Backend::sha256. A message is one thread's work, so the GPU needs thousands of them.
std::vector<Digest> sha256_many(Device& device, std::span<const PayloadRef> messages);

}  // namespace freshet::gpu
