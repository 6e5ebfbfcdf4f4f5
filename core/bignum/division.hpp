// Long division and modular inversion. Both take variable time.
#pragma once

#include "core/bignum/montgomery.hpp"

namespace freshet {

template <int N, int M>
struct Division {
  Limbs<N> quotient;
  Limbs<M> remainder;
};

// Knuth's algorithm D (The Art of Computer Programming, 4.3.1). The divisor is not zero.
template <int N, int M>
FRESHET_HD_CALLED Division<N, M> divide(const Limbs<N>& dividend, const Limbs<M>& divisor) {
  // Both are scaled until the divisor's top bit is set. Then an estimate is at most 2 too large.
  int limbs = 0;
  while (divisor[M - 1 - limbs] == 0) ++limbs;
  int bits = 0;
  while (divisor[M - 1 - limbs] << bits >> (kLimbBits - 1) == 0) ++bits;
  const Limbs<M> scaled_divisor = scaled_up<M>(divisor, limbs, bits);
  const Limbs<N + M> scaled_dividend = scaled_up<N + M>(dividend, limbs, bits);

  Division<N, M> result{{}, limbs_from<M>(scaled_dividend, N)};
  FRESHET_NO_UNROLL
  for (int at = N - 1; at >= 0; --at) {
    Limbs<M + 1> rest{scaled_dividend[at]};
    FRESHET_UNROLL
    for (int i = 0; i < M; ++i) rest[i + 1] = result.remainder[i];
    const std::uint64_t estimate =
        (std::uint64_t{rest[M]} << kLimbBits | rest[M - 1]) / scaled_divisor[M - 1];
    std::uint32_t digit = estimate > UINT32_MAX ? UINT32_MAX : static_cast<std::uint32_t>(estimate);
    std::uint32_t negative = subtract_with_borrow(rest, multiply(scaled_divisor, Limbs<1>{digit}));
    for (; negative != 0; --digit) negative -= add_with_carry(rest, resized<M + 1>(scaled_divisor));
    result.quotient[at] = digit;
    result.remainder = resized<M>(rest);
  }
  result.remainder = scaled_down(result.remainder, limbs, bits);
  return result;
}

// a / 2 modulo m, where a is below m.
template <int N>
FRESHET_HD Limbs<N> halve_mod(Limbs<N> a, const Modulus<N>& m) {
  const std::uint32_t carry = a[0] % 2 != 0 ? add_with_carry(a, m.value) : 0;
  return shifted_right(a, 1, carry);
}

template <int N>
struct Inverse {
  bool exists;  // Only if the number and the modulus have no common factor.
  Limbs<N> value;
};

// 1 / a modulo m, by the binary Euclidean algorithm. Each step at least halves u v, so 64 N steps suffice.
template <int N>
FRESHET_HD_CALLED Inverse<N> invert_mod(const Limbs<N>& a, const Modulus<N>& m) {
  // Throughout, x a = u and y a = v modulo m, and v is odd.
  Limbs<N> u = a;
  Limbs<N> v = m.value;
  Limbs<N> x = power_of_two(0, m);
  Limbs<N> y = {};
  while (u != Limbs<N>{}) {
    if (u[0] % 2 != 0) {
      if (is_below(u, v)) {
        swap_limbs(u, v);
        swap_limbs(x, y);
      }
      subtract_with_borrow(u, v);
      x = subtract_mod(x, y, m);
    }
    u = shifted_right(u, 1);
    x = halve_mod(x, m);
  }
  return {v == Limbs<N>{1}, y};
}

}  // namespace freshet
