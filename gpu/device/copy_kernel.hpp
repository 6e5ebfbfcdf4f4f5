// Many scattered copies in one launch. The copy engine needs a call for each, which dominates at 64 KiB.
#pragma once

#include "gpu/device/device_span.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// Either end is on the GPU or pinned, and aligned and padded as any Buffer is.
struct CopyTask {
  DeviceSpan from;
  std::uint8_t* to;
};

void launch_copy(StreamHandle stream, const CopyTask* tasks, std::size_t count, std::size_t longest_bytes);

// GpuFacts::architecture of the current GPU, or 0 if the build holds no code for it.
int kernel_architecture();

}  // namespace freshet::gpu
