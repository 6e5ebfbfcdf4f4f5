#pragma once

#include <cstddef>
#include <cstdint>

namespace freshet::gpu {

// A payload as a kernel sees it: aligned and padded as any Buffer is.
struct alignas(16) DeviceSpan {
  const std::uint8_t* data;
  std::size_t size;
};

}  // namespace freshet::gpu
