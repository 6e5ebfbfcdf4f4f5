#pragma once

#include "core/digest/parsha256_shape.hpp"
#include "gpu/device/card_span.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// A tree has a thread for each lane, and must fit one thread block.
inline constexpr unsigned kMaxCardTreeHeight = 8;

// Equally long messages, whose trees therefore advance in step.
struct ParshaTask {
  const CardSpan* messages;
  unsigned count;
  ParshaShape shape;
  std::uint8_t* digests;  // 32 bytes each, aligned to 16.
};

void launch_parsha256(StreamHandle stream, const ParshaTask& task);

}  // namespace freshet::gpu
