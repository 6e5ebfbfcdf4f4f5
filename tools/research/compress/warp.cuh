// What the threads of a warp do together. All 32 must make each call.
#pragma once

#include "tools/research/compress/format.hpp"

namespace freshet::compress::warp {

inline constexpr std::uint32_t kThreads = 32;
inline constexpr std::uint32_t kLast = kThreads - 1;
inline constexpr std::uint32_t kAll = 0xffffffff;

__device__ inline std::uint32_t thread() { return threadIdx.x % kThreads; }
__device__ inline std::uint32_t earlier_threads() { return (1U << thread()) - 1; }

__device__ inline std::uint32_t ballot(bool holds) { return __ballot_sync(kAll, holds); }
__device__ inline bool any(bool holds) { return ballot(holds) != 0; }
__device__ inline std::uint32_t first_of(std::uint32_t threads) { return __ffs(threads) - 1; }

__device__ inline std::uint32_t value_of(std::uint32_t other_thread, std::uint32_t value) {
  return __shfl_sync(kAll, value, other_thread);
}

// Of this thread's value and those of earlier threads.
__device__ inline std::uint32_t running_sum(std::uint32_t value) {
  for (std::uint32_t step = 1; step < kThreads; step *= 2) {
    const std::uint32_t earlier = __shfl_up_sync(kAll, value, step);
    if (thread() >= step) value += earlier;
  }
  return value;
}

__device__ inline void copy(std::uint8_t* __restrict__ to, const std::uint8_t* from, std::uint32_t bytes) {
  for (std::uint32_t at = thread(); at < bytes; at += kThreads) to[at] = from[at];
}

// `table` is aligned to 16 bytes, and a multiple of them.
template <class Entry, std::size_t kEntries>
__device__ void clear(Entry (&table)[kEntries]) {
  for (std::uint32_t i = thread(); i < sizeof table / sizeof(uint4); i += kThreads) {
    reinterpret_cast<uint4*>(table)[i] = {};
  }
  __syncwarp();
}

}  // namespace freshet::compress::warp
