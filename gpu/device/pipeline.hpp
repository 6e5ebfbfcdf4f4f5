// Runs a batch in chunks that rotate through several lanes. While the GPU computes one chunk, the next
// crosses the bus and the CPU finishes the one before.
#pragma once

#include "gpu/device/stream_context.hpp"

namespace freshet::gpu {

// The CPU's share of a chunk. It runs once the lane is idle, while the lane's memory is still valid.
using Finish = std::function<void()>;

struct Chunk {
  std::size_t first;
  std::size_t count;

  template <class T>
  [[nodiscard]] std::span<T> of(std::span<T> batch) const {
    return batch.subspan(first, count);
  }
};

// A chunk has at least one item and at most this many, so that they fit any dimension of a grid.
inline constexpr std::size_t kMaxChunkItems = 32768;

// Off, each chunk finishes before the next begins: for measuring what the rotation gains.
// The value is the number of lanes in flight.
enum class Overlap { kOff = 1, kOn = 4, kDeep = 8 };

// `item_bytes(i)` is the GPU memory that item i needs. `enqueue` queues a chunk's work, and does not wait;
// it may return an empty Finish. Chunks finish in order.
void run_pipeline(Device& device, std::size_t items,
                  const std::function<std::size_t(std::size_t)>& item_bytes,
                  const std::function<Finish(StreamContext&, Chunk)>& enqueue, Overlap overlap = Overlap::kOn,
                  std::size_t most_items = kMaxChunkItems);

}  // namespace freshet::gpu
