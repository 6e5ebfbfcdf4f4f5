// Every operation of core/bignum on one set of operands, by the same code on the host and on the GPU.
#pragma once

#include "core/bignum/division.hpp"
#include "core/bignum/exponentiation.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::test {

template <int N>
struct BignumCase {
  static constexpr int kExponentLimbs = 2;
  static constexpr int kMaxWindowBits = 3;
  static constexpr int kTableEntries = (kExponentLimbs * kLimbBits / kMaxWindowBits + 1) << kMaxWindowBits;

  Limbs<N> modulus;  // Odd.
  Limbs<N> a, b;     // Below the modulus.
  Limbs<N> any;
  Limbs<2 * N> dividend;
  Limbs<N> divisor;
  Limbs<kExponentLimbs> exponent;
  int exponent_bits;
  int window_bits;

  Limbs<N> sum, difference;  // Of `a` and `any`.
  std::uint32_t carry, borrow;
  Limbs<2 * N> product;
  Division<2 * N, N> division;
  Limbs<N> sum_mod, difference_mod;
  Inverse<N> inverse;
  Limbs<N> one, product_over_radix, square_over_radix;
  Limbs<N> windowed, fixed_base;  // Powers of `a`, all in Montgomery form.
  Limbs<N> table[kTableEntries];

  FRESHET_HD void compute() {
    sum = difference = a;
    carry = add_with_carry(sum, any);
    borrow = subtract_with_borrow(difference, any);
    product = multiply_long(a, any);
    division = divide(dividend, divisor);

    const MontgomeryRing<N> ring{Modulus<N>::of(modulus)};
    sum_mod = add_mod(a, b, ring.modulus);
    difference_mod = subtract_mod(a, b, ring.modulus);
    inverse = invert_mod(any, ring.modulus);
    one = montgomery_one(ring.modulus);
    product_over_radix = ring.product(any, a);
    square_over_radix = ring.square(a);

    // The table's first window is the one that windowed_power() needs.
    const WindowedExponent digits{exponent.limb, exponent_bits, window_bits};
    fill_fixed_base_table(ring, one, a, digits.windows(), window_bits, table);
    fixed_base = fixed_base_power(ring, table, digits);
    windowed = windowed_power(ring, table, digits);
  }
};

// For N of 8 and 128, in builds with CUDA.
template <int N>
void launch_bignum_cases(gpu::StreamHandle stream, BignumCase<N>* cases, unsigned count);

}  // namespace freshet::test
