#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/device/stream.hpp"

namespace freshet::test {

// The most that a thread block gets without asking for more.
inline constexpr std::size_t kSharedMemoryBytes = 48 << 10;

// Each thread block copies its shared memory, as earlier kernels left it, to its own part of `dump`.
void launch_shared_memory_dump(gpu::StreamHandle stream, unsigned blocks, std::uint8_t* dump);

}  // namespace freshet::test
