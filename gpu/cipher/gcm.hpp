// AES-256-GCM on the GPU. Not constant-time. A call wipes its keys, and what it derived from them, from
// pinned and shared memory before it returns or throws. They never enter the GPU's global memory.
#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

// Backend::seal. A sealed record is bound for a socket, so the kernel writes it straight to host memory.
Payloads seal_records(Device& device, std::span<const RecordJob> jobs);

// Backend::open. The plaintext stays on the GPU.
Payloads open_records(Device& device, std::span<const RecordJob> jobs);

}  // namespace freshet::gpu
