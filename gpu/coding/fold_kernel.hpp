// The batch check's one pass over its payloads: a range check and a weighted sum.
#pragma once

#include "core/field/limbs32.hpp"
#include "gpu/device/device_span.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

using FoldWeight = Limbs<4>;

struct FoldTask {
  const DeviceSpan* inputs;  // Each byte is read once, so they may be in pinned host memory.
  const FoldWeight* weights;
  unsigned input_count;
  unsigned words;
  std::uint8_t* sum;   // A coded payload.
  bool* out_of_range;  // Set when an input has a word of q or more, and never cleared.
};

void launch_fold(StreamHandle stream, const FoldTask& task);

}  // namespace freshet::gpu
