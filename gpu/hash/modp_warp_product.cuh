// The Montgomery product of modp_reduction.hpp. All threads of a warp make each call together.
#pragma once

#include "core/field/weighted_sum.hpp"
#include "core/group/stored_residue.hpp"
#include "gpu/device/mma.cuh"
#include "gpu/hash/modp_reduction.hpp"

namespace freshet::modp {

// The running sum of a long product, row by row. As in MontgomerySum it is loose_ + even_ + 2^32 odd_, but
// here pairs of limbs stay whole. Otherwise the assembler copies each limb twice in every turn of a loop.
template <int N>
class RowSum {
 public:
  // Adds a * b, then removes the lowest limb and returns it.
  __device__ __forceinline__ std::uint32_t add_row(const Limbs<N>& a, std::uint32_t b) {
    CarryChain chain;
    Limbs<2> lowest = halves_of(even_[0]);
    lowest[0] = chain.add(lowest[0], loose_);
    even_[0] = joined(lowest);
    std::uint64_t next_even[N / 2];
#pragma unroll
    for (int i = 0; i < N / 2; ++i) next_even[i] = add_product(chain, odd_[i], a[2 * i + 1], b);

    CarryChain even_chain;
    lowest = halves_of(add_product(even_chain, even_[0], a[0], b));
#pragma unroll
    for (int i = 1; i < N / 2; ++i) odd_[i - 1] = add_product(even_chain, even_[i], a[2 * i], b);
    odd_[N / 2 - 1] = joined({{even_chain.add(0, 0), 0}});  // So the odd chain never carries out.
#pragma unroll
    for (int i = 0; i < N / 2; ++i) even_[i] = next_even[i];
    loose_ = lowest[1];
    return lowest[0];
  }

  __device__ __forceinline__ Limbs<N> total() const {
    Limbs<N> sum;
    CarryChain chain;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      sum[i] = chain.add(halves_of(even_[i / 2])[i % 2],
                         i == 0 ? loose_ : halves_of(odd_[(i - 1) / 2])[1 - i % 2]);
    }
    return sum;
  }

 private:
  static __device__ __forceinline__ std::uint64_t add_product(CarryChain& chain, std::uint64_t pair,
                                                              std::uint32_t a, std::uint32_t b) {
    Limbs<2> sum = halves_of(pair);
    chain.add_product(sum[0], sum[1], a, b);
    return joined(sum);
  }

  std::uint64_t even_[N / 2] = {};
  std::uint64_t odd_[N / 2] = {};
  std::uint32_t loose_ = 0;
};

// One for each warp, in shared memory. Row i belongs to lane i; a row of A is the low half of its product.
template <int N>
class WarpProduct {
 public:
  // a b / R modulo p, where b is below p. The result is below R, and so below 2 p.
  __device__ __forceinline__ Limbs<N> multiply(const Limbs<N>& a, const Stored<N>& b,
                                               const ReductionMatrix<N>& matrix,
                                               const TopReduction<N>& reduce) {
    Limbs<N + 1> sum = resized<N + 1>(long_product(a, b));
    __syncwarp();
    divide_rows_by_radix(matrix);
    __syncwarp();

    Limbs<N> pieces;
    Limbs<N + 1> overflows{};
#pragma unroll
    for (int i = 0; i < kQuads; ++i) {
      const uint4 quad = rows_[gpu::lane_index()][i];
      pieces[4 * i] = quad.x;
      pieces[4 * i + 1] = quad.y;
      pieces[4 * i + 2] = quad.z;
      pieces[4 * i + 3] = quad.w;
      overflows[4 * i + 4] = overflows_[gpu::lane_index()][i];
    }
    add_into(sum, pieces);
    add_into(sum, overflows);
    return reduce(sum);
  }

 private:
  using Matrix = ReductionMatrix<N>;

  static constexpr int kQuads = N / 4;

  // Returns the high half, and leaves the low one in this lane's row. As in Arithmetic::multiply, a turn is
  // four rows and fetches its next limbs early.
  __device__ __forceinline__ Limbs<N> long_product(const Limbs<N>& a, const Stored<N>& b) {
    RowSum<N> sum;
    auto quad = b.quads[0];
#pragma unroll(128 / N)
    for (unsigned turn = 0; turn < kQuads; ++turn) {
      const auto next = b.quads[(turn + 1) % kQuads];
      rows_[gpu::lane_index()][turn] = {sum.add_row(a, quad.limb[0]), sum.add_row(a, quad.limb[1]),
                                        sum.add_row(a, quad.limb[2]), sum.add_row(a, quad.limb[3])};
      quad = next;
    }
    return sum.total();
  }

  // Leaves each row's sum in pieces of four limbs, with what overflows each piece apart.
  __device__ __forceinline__ void divide_rows_by_radix(const Matrix& matrix) {
    const unsigned lane = gpu::lane_index();
    uint4 rows[2][Matrix::kSteps];
#pragma unroll
    for (unsigned i = 0; i < 2 * Matrix::kSteps; ++i) {
      rows[i % 2][i / 2] = gpu::load_fragments(&rows_[i % 2 * 16 + lane % 16][i / 2 * 2 + lane / 16]);
    }
    __syncwarp();
#pragma unroll 1
    for (unsigned group = 0; group < Matrix::kGroups; ++group) {
      std::uint32_t sums[2][Matrix::kTiles][4] = {};
#pragma unroll
      for (unsigned i = 0; i < Matrix::kSteps * Matrix::kTiles; i += 2) {
        const unsigned step = i / Matrix::kTiles;
        const unsigned tile = i % Matrix::kTiles;
        const uint4 columns =
            __ldg(reinterpret_cast<const uint4*>(&matrix.shares[group][step][tile / 2][lane]));
#pragma unroll
        for (unsigned half = 0; half < 2; ++half) {
          gpu::multiply_add(sums[half][tile], rows[half][step], {columns.x, columns.y});
          gpu::multiply_add(sums[half][tile + 1], rows[half][step], {columns.z, columns.w});
        }
      }
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        std::uint32_t columns[16];
#pragma unroll
        for (unsigned byte = 0; byte < 16; ++byte)
          columns[byte] = sums[i / 2][byte / 2][i % 2 * 2 + byte % 2];
        const Limbs<5> piece = scalar32::join_byte_columns(columns);
        rows_[8 * i + lane / 4][4 * group + lane % 4] = {piece[0], piece[1], piece[2], piece[3]};
        overflows_[8 * i + lane / 4][4 * group + lane % 4] = piece[4];
      }
    }
  }

  // Padded, so that neighbouring rows lie in different banks.
  uint4 rows_[gpu::kWarpThreads][kQuads + 1];
  std::uint32_t overflows_[gpu::kWarpThreads][kQuads + 1];
};

}  // namespace freshet::modp
