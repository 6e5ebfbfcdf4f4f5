// Arithmetic modulo any odd number of N limbs, one thread a number. With R = 2^(32 N), the Montgomery form
// of x is x R mod m. Results are fully reduced.
#pragma once

#include "core/bignum/montgomery_sum.hpp"

// Unrolls the rows of a product in a kernel only, where their operands must stay in registers.
#ifdef __CUDA_ARCH__
#define FRESHET_UNROLL_ROWS FRESHET_UNROLL
#else
#define FRESHET_UNROLL_ROWS
#endif

namespace freshet {

// -1 / odd modulo 2^32. An odd number is its own inverse modulo 8, and each Newton step doubles the good
// bits.
FRESHET_HD std::uint32_t negated_limb_inverse(std::uint32_t odd) {
  std::uint32_t inverse = odd;
  for (int good_bits = 3; good_bits < kLimbBits; good_bits *= 2) inverse *= 2 - odd * inverse;
  return 0 - inverse;
}

// As a kernel's parameter it stays in constant memory and takes no registers.
template <int N>
struct Modulus {
  Limbs<N> value;
  std::uint32_t negated_inverse;

  static FRESHET_HD Modulus of(const Limbs<N>& odd) { return {odd, negated_limb_inverse(odd[0])}; }
};

// low + top R, which is below 2 m, modulo m.
template <int N>
FRESHET_HD Limbs<N> reduced_once(Limbs<N> low, std::uint32_t top, const Modulus<N>& m) {
  Limbs<N> difference = low;
  const std::uint32_t borrow = subtract_with_borrow(difference, m.value);
  assign_if(borrow == top, low, difference);
  return low;
}

template <int N>
FRESHET_HD Limbs<N> reduced_once(const MontgomerySum<N>& sum, const Modulus<N>& m) {
  const Limbs<N + 1> total = sum.total();
  return reduced_once(resized<N>(total), total[N], m);
}

// a and b are below m.
template <int N>
FRESHET_HD Limbs<N> add_mod(Limbs<N> a, const Limbs<N>& b, const Modulus<N>& m) {
  const std::uint32_t carry = add_with_carry(a, b);
  return reduced_once(a, carry, m);
}

// a and b are below m.
template <int N>
FRESHET_HD Limbs<N> subtract_mod(Limbs<N> a, const Limbs<N>& b, const Modulus<N>& m) {
  const std::uint32_t borrow = subtract_with_borrow(a, b);
  Limbs<N> wrapped = a;
  add_into(wrapped, m.value);
  assign_if(borrow != 0, a, wrapped);
  return a;
}

// One of a product's N rows, for a kernel that fetches the limbs of b in its own way. They go least first,
// into a new sum, and reduced_once() ends the product. A rolled loop should hold an even number of rows.
template <int N>
FRESHET_HD void montgomery_row(MontgomerySum<N>& sum, const Limbs<N>& a, std::uint32_t b,
                               const Modulus<N>& m) {
  sum.add_row(a, b);
  sum.reduce_row(m.value, sum.lowest_limb() * m.negated_inverse);
}

// a b / R modulo m, where a or b is below m. A kernel gets 2 N^2 multiply-adds of straight code.
template <int N>
FRESHET_HD Limbs<N> montgomery_product(const Limbs<N>& a, const Limbs<N>& b, const Modulus<N>& m) {
  MontgomerySum<N> sum;
  FRESHET_UNROLL_ROWS
  for (int row = 0; row < N; ++row) montgomery_row(sum, a, b[row], m);
  return reduced_once(sum, m);
}

// The same as a loop of two rows, with b in memory and its limbs `stride` apart.
template <int N>
FRESHET_HD Limbs<N> montgomery_product(const Limbs<N>& a, const std::uint32_t* b, int stride,
                                       const Modulus<N>& m) {
  MontgomerySum<N> sum;
  FRESHET_NO_UNROLL
  for (int at = 0; at < N * stride; at += 2 * stride) {
    montgomery_row(sum, a, b[at], m);
    montgomery_row(sum, a, b[at + stride], m);
  }
  return reduced_once(sum, m);
}

// a^2 / R modulo m, where a is below m, in three quarters of a product's multiply-adds.
template <int N>
FRESHET_HD Limbs<N> montgomery_square(const Limbs<N>& a, const Modulus<N>& m) {
  MontgomerySum<N> sum;
  FRESHET_UNROLL_ROWS
  for (int row = 0; row < N; ++row) {
    sum.add_square_row(a, row, a[row]);
    sum.reduce_row(m.value, sum.lowest_limb() * m.negated_inverse);
    sum.add_at_top(MontgomerySum<N>::square_row_overflow(a, row, a[row]));
  }
  return reduced_once(sum, m);
}

template <int N>
FRESHET_HD Limbs<N> from_montgomery(const Limbs<N>& a, const Modulus<N>& m) {
  return montgomery_product(a, Limbs<N>{1}, m);
}

// 2^exponent modulo m, by doubling: for constants that are worked out once.
template <int N>
FRESHET_HD_CALLED Limbs<N> power_of_two(int exponent, const Modulus<N>& m) {
  Limbs<N> power = reduced_once(Limbs<N>{1}, 0, m);
  FRESHET_NO_UNROLL
  for (int i = 0; i < exponent; ++i) power = add_mod(power, power, m);
  return power;
}

// R modulo m: the Montgomery form of 1.
template <int N>
FRESHET_HD Limbs<N> montgomery_one(const Modulus<N>& m) {
  return power_of_two(kLimbBits * N, m);
}

// R^2 modulo m: a product with it takes any number below R into Montgomery form.
template <int N>
FRESHET_HD Limbs<N> montgomery_radix_squared(const Modulus<N>& m) {
  return power_of_two(2 * kLimbBits * N, m);
}

}  // namespace freshet
