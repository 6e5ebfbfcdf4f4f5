#pragma once

#include "core/cipher/ghash.hpp"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {

// Multiplies by one element of GCM's field, in a quarter of the instructions of ghash::operator*. For each
// four bits of the other factor, a row holds one half of their 16 products. A row covers each bank of shared
// memory once, so lookups never collide, whatever the data.
struct alignas(128) ProductTable {
  static constexpr unsigned kDigits = 32;

  uint2 rows[kDigits][2][16];

  // By all of a block's threads, at least 128, which must then synchronise.
  __device__ void fill(const ghash::Element& factor, unsigned threads) {
    if (const unsigned bit = threadIdx.x; bit < 4 * kDigits) {
      ghash::Element monomial;
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) monomial.word[i] = bit / 32 == i ? 1U << bit % 32 : 0;
      const ghash::Element product = monomial * factor;
      rows[bit / 4][0][1U << bit % 4] = {product.word[0], product.word[1]};
      rows[bit / 4][1][1U << bit % 4] = {product.word[2], product.word[3]};
    }
    __syncthreads();
    for (unsigned at = threadIdx.x; at < 2 * 16 * kDigits; at += threads) {
      uint2* row = rows[at / 32][at / 16 % 2];
      const unsigned digit = at % 16;
      if (__popc(digit) == 1) continue;
      uint2 sum{};
#pragma unroll
      for (unsigned bit = 1; bit < 16; bit *= 2) {
        if ((digit & bit) != 0) sum = {sum.x ^ row[bit].x, sum.y ^ row[bit].y};
      }
      row[digit] = sum;
    }
  }

  __device__ ghash::Element times(const ghash::Element& other) const {
    ghash::Element product{};
#pragma unroll
    for (unsigned i = 0; i < kDigits; ++i) {
      // As in BankedTable, a dot product picks a byte and scales it.
      const std::uint32_t digits = other.word[i / 8] >> i % 2 * 4 & 0x0f0f0f0f;
      const unsigned offset = __dp4a(digits, unsigned{sizeof(uint2)} << i % 8 / 2 * 8, shared_address(rows));
      const uint2* entry = static_cast<const uint2*>(__cvta_shared_to_generic(offset)) + 32 * i;
      product = product + ghash::Element{{entry[0].x, entry[0].y, entry[16].x, entry[16].y}};
    }
    return product;
  }
};

}  // namespace freshet::gpu
