// Arithmetic modulo p = 2^64 - 2^32 + 1, where 2^64 = 2^32 - 1 and 2^96 = -1. Values are below p.
#pragma once

#include "core/field/carry.hpp"

namespace freshet::fhe {

using Word = std::uint64_t;

namespace field {

inline constexpr Word kPrime = 0xffffffff00000001;
inline constexpr Word kLowHalf = 0xffffffff;  // Also 2^64 mod p.

// Takes any a, and b <= p. The result is below p if a - b is.
FRESHET_HD Word subtract(Word a, Word b) {
#ifdef __CUDA_ARCH__
  // The compiler would find the borrow by a second comparison.
  std::uint32_t borrowed;
  asm("sub.cc.u64 %0, %0, %2; subc.u32 %1, 0, 0;" : "+l"(a), "=r"(borrowed) : "l"(b));
  return a - borrowed;
#else
  return a - b - Word{a < b} * kLowHalf;
#endif
}

FRESHET_HD Word add(Word a, Word b) { return subtract(a, kPrime - b); }

// low + middle * 2^64, for any low and middle < 2^32. What is subtracted is at least 2^32, so the
// difference is below p.
FRESHET_HD Word fold(Word low, Word middle) { return subtract(low, kPrime - middle * kLowHalf); }

FRESHET_HD Word reduce(Word low, Word high) { return fold(subtract(low, high >> 32), high & kLowHalf); }

FRESHET_HD Word multiply(Word a, Word b) {
  const Uint128 product = wide_product(a, b);
  return reduce(low_half(product), high_half(product));
}

// a * 2^bits, for bits < 96. In kernels `bits` is a constant, so one case remains.
FRESHET_HD Word shift(Word a, unsigned bits) {
  if (bits == 0) return a;
  if (bits <= 32) return fold(a << bits, a >> (64 - bits));
  if (bits < 64) return reduce(a << bits, a >> (64 - bits));
  return subtract((a << (bits - 64) & kLowHalf) * kLowHalf, a >> (96 - bits));
}

FRESHET_HD Word power(Word base, Word exponent) {
  Word result = 1;
  for (; exponent != 0; exponent /= 2, base = multiply(base, base)) {
    if (exponent % 2 != 0) result = multiply(result, base);
  }
  return result;
}

// Of order 2^log_order, up to 2^32. These are powers of each other, and that of order 64 is 8, so that
// transforms of up to 64 points need only shifts.
inline Word root_of_unity(unsigned log_order) {
  constexpr Word kGenerator = 7;
  const Word primitive = power(kGenerator, (kPrime - 1) >> 32);
  Word root = primitive;
  while (power(root, Word{1} << 26) != 8) root = multiply(root, primitive);
  return power(root, Word{1} << (32 - log_order));
}

}  // namespace field
}  // namespace freshet::fhe
