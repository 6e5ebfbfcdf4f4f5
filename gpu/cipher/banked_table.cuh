#pragma once

#include "core/cipher/aes256.hpp"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {

// A copy of a round table in each bank of shared memory, so that lookups never collide, whatever the data.
struct alignas(16) BankedTable {
  std::uint32_t entry[256][kWarpThreads];

  // By all of a block's threads, which must then synchronise.
  __device__ void fill(const aes256::RoundTable& table, unsigned threads) {
    constexpr unsigned kQuadsPerEntry = sizeof entry[0] / sizeof(uint4);
    for (unsigned quad = threadIdx.x; quad < sizeof entry / sizeof(uint4); quad += threads) {
      const std::uint32_t value = table.entry[quad / kQuadsPerEntry];
      reinterpret_cast<uint4*>(entry)[quad] = {value, value, value, value};
    }
  }

  // One dot product picks the byte, scales it to a row and adds the address of the lane's bank.
  __device__ std::uint32_t operator()(std::uint32_t word, int byte) const {
    constexpr unsigned kRowBytes = sizeof entry[0];
    const unsigned address = __dp4a(word, kRowBytes << 8 * byte, shared_address(&entry[0][lane_index()]));
    return *static_cast<const std::uint32_t*>(__cvta_shared_to_generic(address));
  }
};

}  // namespace freshet::gpu
