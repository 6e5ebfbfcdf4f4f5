#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

// Backend::digest.
std::vector<Digest> parsha256_many(Device& device, ParshaParams params, std::span<const PayloadRef> messages);

}  // namespace freshet::gpu
