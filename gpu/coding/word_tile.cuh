// A run of a payload's words in shared memory, at the payload's own width.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "gpu/coding/words.cuh"

namespace freshet::gpu {

template <unsigned Words>
struct WordTile {
  static_assert(Words % 16 == 0, "so that a tile starts on a multiple of 16 bytes at either width");

  uint4 quads[2 * Words];
  unsigned stride;

  // Queues copies, which __pipeline_wait_prior awaits. Words past the payload's end keep stale bytes.
  template <unsigned Threads>
  __device__ void fetch(const DeviceSpan& payload, unsigned words, unsigned first_word, unsigned thread) {
    const unsigned width = word_stride(payload, words);
    const unsigned size = min(Words, words - first_word) * width;
    const auto* from = reinterpret_cast<const uint4*>(payload.data + first_word * width);
#pragma unroll
    for (unsigned i = 0; i < 2 * Words / Threads; ++i) {
      const unsigned quad = i * Threads + thread;
      if (16 * quad < size) __pipeline_memcpy_async(quads + quad, from + quad, 16);
    }
    if (thread == 0) stride = width;
  }

  __device__ const std::uint8_t* bytes() const { return reinterpret_cast<const std::uint8_t*>(quads); }
};

}  // namespace freshet::gpu
