// Products of unsigned bytes on tensor cores.
//
// In a product of 16 x 32 by 32 x 8, lane 4 g + t holds bytes 4 t to 4 t + 3 of each half of rows g and g + 8
// of A (in the order g, g + 8, g, g + 8) and of column g of B, and sums 2 t and 2 t + 1 of rows g and g + 8.
#pragma once

#include <cstdint>

namespace freshet::gpu {

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Each lane names 16 bytes of shared memory. Register i receives its share of those of lanes 8 i to 8 i + 7.
__device__ inline uint4 load_fragments(const uint4* line) {
  uint4 share;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(share.x), "=r"(share.y), "=r"(share.z), "=r"(share.w)
               : "r"(shared_address(line)));
  return share;
}

__device__ inline void multiply_add(std::uint32_t (&sums)[4], uint4 rows, uint2 column) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(column.x), "r"(column.y));
#else  // For a later GPU that runs the PTX of Turing.
  const auto quarter = [](std::uint32_t* pair, std::uint32_t a, std::uint32_t b) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(pair[0]), "+r"(pair[1])
        : "r"(a), "r"(b));
  };
  quarter(sums, rows.x, column.x);
  quarter(sums + 2, rows.y, column.x);
  quarter(sums, rows.z, column.y);
  quarter(sums + 2, rows.w, column.y);
#endif
}

// Eight columns of B in shared memory: the first halves of all, and then the second halves.
struct ColumnTile {
  uint4 halves[2][8];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

inline constexpr bool kProductsRunInBackground = true;

// Hopper's form, in which four warps share B and the product runs in the background. Call in this order:
// publish_columns and a barrier, begin_products, multiply_add, commit_products, await_products, settle.
__device__ inline void publish_columns() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void multiply_add(std::uint32_t (&sums)[8][4], uint4 rows, const ColumnTile (&tiles)[8]) {
  constexpr std::uint64_t kStrides = sizeof(ColumnTile) / 16 << 32 | sizeof(ColumnTile::halves[0]) / 16 << 16;
  const std::uint64_t descriptor = kStrides | shared_address(tiles) / 16 % (1 << 14);
#define FRESHET_TILE(i) "+r"(sums[i][0]), "+r"(sums[i][1]), "+r"(sums[i][2]), "+r"(sums[i][3])
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k32.s32.u8.u8 "
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, {%32,%33,%34,%35}, %36, 1;"
      : FRESHET_TILE(0), FRESHET_TILE(1), FRESHET_TILE(2), FRESHET_TILE(3), FRESHET_TILE(4), FRESHET_TILE(5),
        FRESHET_TILE(6), FRESHET_TILE(7)
      : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "l"(descriptor));
#undef FRESHET_TILE
}

__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
__device__ inline void await_products() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

#else

inline constexpr bool kProductsRunInBackground = false;

__device__ inline void publish_columns() {}
__device__ inline void begin_products() {}

__device__ inline void multiply_add(std::uint32_t (&sums)[8][4], uint4 rows, const ColumnTile (&tiles)[8]) {
#pragma unroll
  for (unsigned i = 0; i < 8; i += 2) {
    const uint4 columns = load_fragments(reinterpret_cast<const uint4*>(tiles + i) + threadIdx.x % 32);
    multiply_add(sums[i], rows, uint2{columns.x, columns.y});
    multiply_add(sums[i + 1], rows, uint2{columns.z, columns.w});
  }
}

__device__ inline void commit_products() {}
__device__ inline void await_products() {}

#endif

// Keeps the compiler from moving a use of `value` across the calls above.
__device__ inline void settle(std::uint32_t& value) { asm volatile("" : "+r"(value)); }

}  // namespace freshet::gpu
