// Four lanes, with a multiplier of 32 by 32 bits. Included through lanes.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include <immintrin.h>

#include "core/util/cpu_features.hpp"
#include "core/util/portability.hpp"

#define FRESHET_LANES_NAMESPACE avx2
#define FRESHET_LANES __attribute__((target("avx2,bmi2")))
#define FRESHET_LANES_INLINE FRESHET_LANES inline __attribute__((always_inline))

namespace freshet::avx2 {

inline constexpr Isa kIsa = Isa::kAvx2;
inline constexpr std::size_t kLanes = 4;

using Lanes = std::uint64_t __attribute__((vector_size(8 * kLanes)));
using SignedLanes = std::int64_t __attribute__((vector_size(8 * kLanes)));

// 256 bits in each lane, least first.
struct Quads {
  Lanes quad[4];
};

FRESHET_LANES_INLINE __m256i native(Lanes value) { return reinterpret_cast<__m256i>(value); }
FRESHET_LANES_INLINE Lanes lanes(__m256i value) { return reinterpret_cast<Lanes>(value); }

FRESHET_LANES_INLINE bool any(Lanes value) { return _mm256_testz_si256(native(value), native(value)) == 0; }

// Of the low 32 bits of each.
FRESHET_LANES_INLINE Lanes product(Lanes a, Lanes b) { return lanes(_mm256_mul_epu32(native(a), native(b))); }

// Makes the compiler have `value` in a register here, and forget what it is.
FRESHET_LANES_INLINE void settle(Lanes& value) { asm volatile("" : "+x"(value)); }

// Makes it read memory afresh from here on, which is free, instead of spilling sums to keep operands.
template <class Operands>
FRESHET_LANES_INLINE void reread(const Operands& operands) {
  asm volatile("" : : "r"(&operands) : "memory");
}

FRESHET_LANES_INLINE void add_product(Lanes& sum, Lanes a, Lanes b) {
  sum += product(a, b);
  settle(sum);  // Or it forms all products of an unrolled sum first, and spills them.
}

// Lane i has the 32 bytes at rows[i].
FRESHET_LANES_INLINE Quads load_rows(const void* const (&rows)[kLanes]) {
  Quads value;
  FRESHET_UNROLL
  for (std::size_t half = 0; half < 2; ++half) {
    const auto part = [&](std::size_t row) { return static_cast<const __m128i*>(rows[row]) + half; };
    const __m256i even = _mm256_loadu2_m128i(part(2), part(0));
    const __m256i odd = _mm256_loadu2_m128i(part(3), part(1));
    value.quad[2 * half] = lanes(_mm256_unpacklo_epi64(even, odd));
    value.quad[2 * half + 1] = lanes(_mm256_unpackhi_epi64(even, odd));
  }
  return value;
}

// Writes lane i to the 32 bytes at first + i * stride. Where they overlap, the later lane wins.
FRESHET_LANES_INLINE void store_strided(const Quads& value, void* first, std::size_t stride) {
  const auto& [q0, q1, q2, q3] = value.quad;
  const __m256i front[2] = {_mm256_unpacklo_epi64(native(q0), native(q1)),
                            _mm256_unpackhi_epi64(native(q0), native(q1))};
  const __m256i back[2] = {_mm256_unpacklo_epi64(native(q2), native(q3)),
                           _mm256_unpackhi_epi64(native(q2), native(q3))};
  FRESHET_UNROLL
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const __m256i row = lane < 2 ? _mm256_permute2x128_si256(front[lane % 2], back[lane % 2], 0x20)
                                 : _mm256_permute2x128_si256(front[lane % 2], back[lane % 2], 0x31);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(static_cast<char*>(first) + lane * stride), row);
  }
}

}  // namespace freshet::avx2
