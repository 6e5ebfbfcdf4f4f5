// Backend::mix and Backend::decode. The results stay on the card until somebody reads their bytes.
#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

std::vector<Payloads> mix(Device& device, std::span<const MixJob> jobs);

// The CPU inverts one chunk's matrices while the card multiplies by those of the chunk before.
std::vector<Payloads> decode(Device& device, std::span<const DecodeJob> jobs);

}  // namespace freshet::gpu
