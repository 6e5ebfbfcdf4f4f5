// Products of unsigned bytes on tensor cores, from Ampere on.
//
// In a product of 16 x 32 by 32 x 8, lane 4 g + t holds bytes 4 t to 4 t + 3 of each half of rows g and g + 8
// of A (in the order g, g + 8, g, g + 8) and of column g of B, and sums 2 t and 2 t + 1 of rows g and g + 8.
#pragma once

#include <cstdint>

#include "gpu/device/launch.cuh"

namespace freshet::gpu {

// Each lane names 16 bytes of shared memory. Register i receives its share of those of lanes 8 i to 8 i + 7.
__device__ inline uint4 load_fragments(const void* line) {
  uint4 share;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(share.x), "=r"(share.y), "=r"(share.z), "=r"(share.w)
               : "r"(shared_address(line))
               : "memory");
  return share;
}

__device__ inline void multiply_add(std::uint32_t (&sums)[4], uint4 rows, uint2 column) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(column.x), "r"(column.y));
}

// Eight columns of B in shared memory: the first halves of all, and then the second halves.
struct ColumnTile {
  std::uint32_t halves[2][8][4];
};

inline constexpr unsigned kWideTiles = 32;

using WideSums = std::uint32_t[kWideTiles][4];

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// Hopper's form, in which four warps share B and the product runs in the background. Call in this order:
// begin_products, multiply_add, commit_products, await_products.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void multiply_add(WideSums& sums, uint4 rows, const ColumnTile (&tiles)[kWideTiles]) {
  constexpr std::uint64_t kStrides = sizeof(ColumnTile) / 16 << 32 | sizeof(ColumnTile::halves[0]) / 16 << 16;
  const std::uint64_t descriptor = kStrides | shared_address(tiles) / 16 % (1 << 14);
#define FRESHET_TILE(i) "+r"(sums[i][0]), "+r"(sums[i][1]), "+r"(sums[i][2]), "+r"(sums[i][3])
#define FRESHET_TILES(i) FRESHET_TILE(i), FRESHET_TILE(i + 1), FRESHET_TILE(i + 2), FRESHET_TILE(i + 3)
#define FRESHET_TEN(i) \
  "%" #i "0,%" #i "1,%" #i "2,%" #i "3,%" #i "4,%" #i "5,%" #i "6,%" #i "7,%" #i "8,%" #i "9,"
  // clang-format off
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n256k32.s32.u8.u8 {"
      FRESHET_TEN() FRESHET_TEN(1) FRESHET_TEN(2) FRESHET_TEN(3) FRESHET_TEN(4) FRESHET_TEN(5)
      FRESHET_TEN(6) FRESHET_TEN(7) FRESHET_TEN(8) FRESHET_TEN(9) FRESHET_TEN(10) FRESHET_TEN(11)
      "%120,%121,%122,%123,%124,%125,%126,%127}, {%128,%129,%130,%131}, %132, 1;"
      : FRESHET_TILES(0), FRESHET_TILES(4), FRESHET_TILES(8), FRESHET_TILES(12),
        FRESHET_TILES(16), FRESHET_TILES(20), FRESHET_TILES(24), FRESHET_TILES(28)
      : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "l"(descriptor));
  // clang-format on
#undef FRESHET_TEN
#undef FRESHET_TILES
#undef FRESHET_TILE
}

__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

__device__ inline void await_products(WideSums& sums) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  // Keeps the compiler from moving a use of the sums above the wait.
#pragma unroll
  for (unsigned i = 0; i < 4 * kWideTiles; ++i) asm volatile("" : "+r"(sums[i / 4][i % 4]));
}

#else

__device__ inline void begin_products() {}

__device__ inline void multiply_add(WideSums& sums, uint4 rows, const ColumnTile (&tiles)[kWideTiles]) {
#pragma unroll
  for (unsigned i = 0; i < kWideTiles; i += 2) {
    const uint4 columns = load_fragments(reinterpret_cast<const uint4*>(tiles + i) + lane_index());
    multiply_add(sums[i], rows, uint2{columns.x, columns.y});
    multiply_add(sums[i + 1], rows, uint2{columns.z, columns.w});
  }
}

__device__ inline void commit_products() {}
__device__ inline void await_products(WideSums&) {}

#endif

}  // namespace freshet::gpu
