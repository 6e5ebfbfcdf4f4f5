// Eight lanes, with IFMA's multiplier of 52 by 52 bits. Included through lanes.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <immintrin.h>

#include "core/util/cpu_features.hpp"
#include "core/util/portability.hpp"

#define FRESHET_LANES_NAMESPACE avx512
#define FRESHET_LANES __attribute__((target("avx2,bmi2,avx512f,avx512dq,avx512ifma")))
#define FRESHET_LANES_INLINE FRESHET_LANES inline __attribute__((always_inline))

namespace freshet::avx512 {

inline constexpr Isa kIsa = Isa::kAvx512;
inline constexpr std::size_t kLanes = 8;

using Lanes = std::uint64_t __attribute__((vector_size(8 * kLanes)));
using SignedLanes = std::int64_t __attribute__((vector_size(8 * kLanes)));
using Row = std::uint64_t __attribute__((vector_size(32)));

// 256 bits in each lane, least first.
struct Quads {
  Lanes quad[4];
};

FRESHET_LANES_INLINE __m512i native(Lanes value) { return reinterpret_cast<__m512i>(value); }
FRESHET_LANES_INLINE Lanes lanes(__m512i value) { return reinterpret_cast<Lanes>(value); }

FRESHET_LANES_INLINE bool any(Lanes value) {
  return _mm512_test_epi64_mask(native(value), native(value)) != 0;
}

// Makes the compiler have `value` in a register here, and forget what it is.
FRESHET_LANES_INLINE void settle(Lanes& value) { asm volatile("" : "+v"(value)); }

// These multiply the low 52 bits of `a` and `b`, and add the low or the high 52 bits of the product.
FRESHET_LANES_INLINE void add_low_product(Lanes& sum, Lanes a, Lanes b) {
  sum = lanes(_mm512_madd52lo_epu64(native(sum), native(a), native(b)));
}
FRESHET_LANES_INLINE void add_high_product(Lanes& sum, Lanes a, Lanes b) {
  sum = lanes(_mm512_madd52hi_epu64(native(sum), native(a), native(b)));
}

FRESHET_LANES_INLINE Lanes load_two_rows(const void* low, const void* high) {
  const __m512i low_half = _mm512_castsi256_si512(_mm256_loadu_si256(static_cast<const __m256i*>(low)));
  // The plain form starts from an undefined vector, which GCC 12 warns of.
  return lanes(
      _mm512_maskz_inserti64x4(0xff, low_half, _mm256_loadu_si256(static_cast<const __m256i*>(high)), 1));
}

// Transposes the 4 by 4 matrix in the low halves of four vectors, and that in their high halves.
FRESHET_LANES_INLINE Quads transposed(const Quads& value) {
  Lanes even[2];
  Lanes odd[2];
  FRESHET_UNROLL
  for (std::size_t i = 0; i < 2; ++i) {
    even[i] = __builtin_shufflevector(value.quad[2 * i], value.quad[2 * i + 1], 0, 8, 2, 10, 4, 12, 6, 14);
    odd[i] = __builtin_shufflevector(value.quad[2 * i], value.quad[2 * i + 1], 1, 9, 3, 11, 5, 13, 7, 15);
  }
  return {{__builtin_shufflevector(even[0], even[1], 0, 1, 8, 9, 4, 5, 12, 13),
           __builtin_shufflevector(odd[0], odd[1], 0, 1, 8, 9, 4, 5, 12, 13),
           __builtin_shufflevector(even[0], even[1], 2, 3, 10, 11, 6, 7, 14, 15),
           __builtin_shufflevector(odd[0], odd[1], 2, 3, 10, 11, 6, 7, 14, 15)}};
}

// Lane i has the 32 bytes at rows[i].
FRESHET_LANES_INLINE Quads load_rows(const void* const (&rows)[kLanes]) {
  return transposed({{load_two_rows(rows[0], rows[4]), load_two_rows(rows[1], rows[5]),
                      load_two_rows(rows[2], rows[6]), load_two_rows(rows[3], rows[7])}});
}

// Writes lane i to the 32 bytes at first + i * stride. Where they overlap, the later lane wins.
FRESHET_LANES_INLINE void store_strided(const Quads& value, void* first, std::size_t stride) {
  const Quads rows = transposed(value);
  FRESHET_UNROLL
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const Lanes two = rows.quad[lane % 4];
    const Row row = lane < 4 ? __builtin_shufflevector(two, two, 0, 1, 2, 3)
                             : __builtin_shufflevector(two, two, 4, 5, 6, 7);
    std::memcpy(static_cast<char*>(first) + lane * stride, &row, sizeof row);
  }
}

}  // namespace freshet::avx512
