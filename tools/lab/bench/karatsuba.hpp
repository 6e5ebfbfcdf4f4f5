// The papers' alternative to CIOS: a whole product by Karatsuba's method, and then its reduction (separated
// operand scanning).
#pragma once

#include "core/bignum/montgomery.hpp"

namespace freshet::bench {

// `negative` is 0 or 1.
template <int N>
FRESHET_HD void negate_if(std::uint32_t negative, Limbs<N>& value) {
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) value[i] ^= 0 - negative;
  add_into(value, Limbs<1>{negative});
}

// Returns 1 if the low half is the smaller.
template <int H>
FRESHET_HD std::uint32_t distance_of_halves(const Limbs<2 * H>& value, Limbs<H>& distance) {
  distance = limbs_from<H>(value, 0);
  const std::uint32_t negative = subtract_with_borrow(distance, limbs_from<H>(value, H));
  negate_if(negative, distance);
  return negative;
}

// With halves a0, a1 and b0, b1, the middle term is a0 b0 + a1 b1 - (a0 - a1) (b0 - b1). There is no branch.
template <int Levels, int N>
FRESHET_HD Limbs<2 * N> karatsuba(const Limbs<N>& a, const Limbs<N>& b) {
  if constexpr (Levels == 0) {
    return multiply(a, b);
  } else {
    constexpr int kHalf = N / 2;
    Limbs<kHalf> a_distance;
    Limbs<kHalf> b_distance;
    const std::uint32_t signs_differ = distance_of_halves(a, a_distance) ^ distance_of_halves(b, b_distance);
    Limbs<N + 1> middle = resized<N + 1>(karatsuba<Levels - 1>(a_distance, b_distance));
    negate_if(signs_differ ^ 1, middle);
    const Limbs<N> low = karatsuba<Levels - 1>(limbs_from<kHalf>(a, 0), limbs_from<kHalf>(b, 0));
    add_into(middle, low);
    const Limbs<N> high = karatsuba<Levels - 1>(limbs_from<kHalf>(a, kHalf), limbs_from<kHalf>(b, kHalf));
    add_into(middle, high);

    Limbs<N + kHalf> upper;
    FRESHET_UNROLL
    for (int i = 0; i < N + kHalf; ++i) upper[i] = i < kHalf ? low[kHalf + i] : high[i - kHalf];
    add_into(upper, middle);
    Limbs<2 * N> product;
    FRESHET_UNROLL
    for (int i = 0; i < 2 * N; ++i) product[i] = i < kHalf ? low[i] : upper[i - kHalf];
    return product;
  }
}

// a b / R modulo m, where a or b is below m.
template <int Levels, int N>
FRESHET_HD Limbs<N> karatsuba_montgomery_product(const Limbs<N>& a, const Limbs<N>& b, const Modulus<N>& m) {
  const Limbs<2 * N> product = karatsuba<Levels>(a, b);
  MontgomerySum<N> sum(limbs_from<N>(product, 0));
  FRESHET_UNROLL_ROWS
  for (int row = 0; row < N; ++row) sum.reduce_row(m.value, sum.lowest_limb() * m.negated_inverse);
  Limbs<N + 1> total = sum.total();
  add_into(total, limbs_from<N>(product, N));
  return reduced_once(resized<N>(total), total[N], m);
}

}  // namespace freshet::bench
