#pragma once

#include "core/digest/parsha256_shape.hpp"
#include "gpu/device/device_span.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// Equally long messages on the GPU, whose trees therefore advance in step.
struct ParshaTask {
  const DeviceSpan* messages;
  unsigned count;
  ParshaShape shape;
  std::uint8_t* scratch;  // parsha256_scratch_bytes() for each message.
  std::uint8_t* digests;  // 32 bytes each, aligned to 16.
};

// None for a tree that fits a thread block.
std::size_t parsha256_scratch_bytes(const ParshaShape& shape);

void launch_parsha256(StreamHandle stream, const ParshaTask& task);

}  // namespace freshet::gpu
