// Vectors of 64-bit lanes, for kernels that are compiled once for each instruction set. Such a kernel lives
// in the namespace FRESHET_LANES_NAMESPACE, and marks each function that touches a vector as `FRESHET_LANES`.
// Attributes, unlike compiler flags, keep the instructions out of inline functions that other files share.
#pragma once

#include <algorithm>

#ifdef FRESHET_LANES_AVX512
#include "core/simd/avx512.hpp"
#else
#include "core/simd/avx2.hpp"
#endif

namespace freshet::FRESHET_LANES_NAMESPACE {

FRESHET_LANES_INLINE Lanes splat(std::uint64_t value) { return Lanes{} + value; }

FRESHET_LANES_INLINE Lanes low_bits(Lanes value, unsigned count) {
  return value & ((std::uint64_t{1} << count) - 1);
}

// A mask has all bits of a lane set, or none.
FRESHET_LANES_INLINE Lanes mask_of_zeros(Lanes value) { return reinterpret_cast<Lanes>(value == 0); }

FRESHET_LANES_INLINE Lanes select(Lanes mask, Lanes if_set, Lanes if_clear) {
  return (if_set & mask) | (if_clear & ~mask);
}

// Bits [first, first + count) of each lane's 256, with count < 64.
FRESHET_LANES_INLINE Lanes bits_of(const Quads& value, unsigned first, unsigned count) {
  const unsigned index = first / 64;
  const unsigned shift = first % 64;
  Lanes bits = value.quad[index] >> shift;
  if (shift + count > 64 && index < 3) bits |= value.quad[index + 1] << (64 - shift);
  return low_bits(bits, count);
}

// The reverse, into bits that are clear.
FRESHET_LANES_INLINE void set_bits(Quads& value, unsigned first, unsigned count, Lanes bits) {
  const unsigned index = first / 64;
  const unsigned shift = first % 64;
  value.quad[index] |= bits << shift;
  if (shift + count > 64 && index < 3) value.quad[index + 1] |= bits >> (64 - shift);
}

// Lane i has the 32 bytes at first + i * stride.
FRESHET_LANES_INLINE Quads load_strided(const void* first, std::size_t stride) {
  const void* rows[kLanes];
  FRESHET_UNROLL
  for (std::size_t lane = 0; lane < kLanes; ++lane)
    rows[lane] = static_cast<const char*>(first) + lane * stride;
  return load_rows(rows);
}

}  // namespace freshet::FRESHET_LANES_NAMESPACE
