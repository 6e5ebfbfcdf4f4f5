#pragma once

#include "gpu/device/device_span.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// The messages are on the GPU. Digests have 32 bytes each, and are aligned to 16.
void launch_sha256(StreamHandle stream, const DeviceSpan* messages, unsigned count, std::uint8_t* digests);

}  // namespace freshet::gpu
