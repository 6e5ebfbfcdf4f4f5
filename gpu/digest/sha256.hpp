#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

std::vector<Digest> sha256_many(Device& device, std::span<const PayloadRef> jobs);

}  // namespace freshet::gpu
