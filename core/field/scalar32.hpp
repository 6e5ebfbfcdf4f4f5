// GF(q) in 32-bit limbs, for kernels. Values are below q unless said.
#pragma once

#include "core/field/limbs32.hpp"
#include "core/field/scalar.hpp"

namespace freshet {

using Scalar32 = Limbs<8>;

// The low limbs of a field element.
template <int N>
FRESHET_HD Limbs<N> low_limbs(const Scalar& value) {
  Limbs<N> limbs;
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) limbs[i] = static_cast<std::uint32_t>(value.limb[i / 2] >> (32 * (i % 2)));
  return limbs;
}

FRESHET_HD Scalar to_scalar(const Scalar32& limbs) {
  return {{limbs.pair(0), limbs.pair(1), limbs.pair(2), limbs.pair(3)}};
}

namespace scalar32 {

// M limbs of `value`, from bit 32 * First + bits on; bits < 32.
template <int M, int First, int N>
FRESHET_HD Limbs<M> limbs_from(const Limbs<N>& value, unsigned bits) {
  Limbs<M> part;
  FRESHET_UNROLL
  for (int i = 0; i < M; ++i) {
    const std::uint64_t above = First + i + 1 < N ? value[First + i + 1] : 0;
    part[i] = static_cast<std::uint32_t>((above << 32 | value[First + i]) >> (bits % 32));
  }
  return part;
}

// a -= b, modulo 2^256. Returns all ones if that wraps, or else zero.
template <int N>
FRESHET_HD std::uint32_t take_away(Scalar32& a, const Limbs<N>& b) {
  CarryChain chain;
  FRESHET_UNROLL
  for (int i = 0; i < 8; ++i) a[i] = chain.subtract(a[i], i < N ? b[i] : 0);
  return chain.subtract(0, 0);
}

template <int N>
FRESHET_HD Scalar32 difference(Scalar32 a, const Limbs<N>& b) {
  const std::uint32_t if_negative = take_away(a, b);
  Scalar32 q = low_limbs<8>(Scalar::modulus());
  FRESHET_UNROLL
  for (int i = 0; i < 8; ++i) q[i] &= if_negative;
  add_into(a, q);
  return a;
}

FRESHET_HD Scalar32 negated(const Scalar32& a) { return difference(Scalar32{}, a); }

// As 2^252 = -delta, low + high * 2^252 = low - high * delta, and that product is four limbs shorter.
// The top four bits of `value` are zero, and one more for each further round: six of them at 17 limbs.
template <int N>
FRESHET_HD Scalar32 reduced(const Limbs<N>& value) {
  static_assert(N > 8 && N % 4 != 0);
  Scalar32 low = limbs_from<8, 0>(value, 0);
  low[7] &= 0x0fffffff;
  const Limbs<N - 4> excess = multiply(low_limbs<4>(Scalar::modulus()), limbs_from<N - 8, 7>(value, 28));
  if constexpr (N - 4 < 8) {
    return difference(low, excess);
  } else {
    return difference(low, reduced(excess));
  }
}

FRESHET_HD Scalar32 product(const Scalar32& a, const Scalar32& b) {
  Limbs<17> wide{};
  add_into(wide, multiply(a, b));
  return reduced(wide);
}

// The low M limbs of 256 * value.
template <int M, int N>
FRESHET_HD Limbs<M> byte_shifted(const Limbs<N>& value) {
  Limbs<M> shifted;
  FRESHET_UNROLL
  for (int i = 0; i < M; ++i) shifted[i] = (i < N ? value[i] << 8 : 0) | (i > 0 ? value[i - 1] >> 24 : 0);
  return shifted;
}

FRESHET_HD Scalar32 times_256(const Scalar32& a) { return reduced(byte_shifted<9>(a)); }

// a / 2^bits, for bits < 32: adds the multiple of q that makes the division exact.
FRESHET_HD Scalar32 halved(const Scalar32& a, unsigned bits) {
  constexpr std::uint32_t kMinusInverseOfQ = 0x12547e1b;  // Modulo 2^32.
  const Limbs<1> multiple{{a[0] * kMinusInverseOfQ & ((1U << bits) - 1)}};
  Limbs<9> exact = multiply(low_limbs<8>(Scalar::modulus()), multiple);
  add_into(exact, a);
  return limbs_from<8, 0>(exact, bits);
}

// At most 31.
FRESHET_HD unsigned trailing_zeros(std::uint32_t limb) {
#ifdef __CUDA_ARCH__
  return __ffs(limb | 1U << 31) - 1;
#else
  return static_cast<unsigned>(std::countr_zero(limb | 1U << 31));
#endif
}

// The inverse, or 0 for 0, by the binary Euclidean algorithm: about 180 short steps.
FRESHET_HD Scalar32 vartime_inverse(const Scalar32& a) {
  // Throughout, u = x a and v = y a modulo q, and v is odd. At the end v is 1.
  Scalar32 u = a;
  Scalar32 v = low_limbs<8>(Scalar::modulus());
  Scalar32 x{{1}};
  Scalar32 y{};
  while (u != Scalar32{}) {
    if (u[0] % 2 != 0) {
      Scalar32 gap = u;
      if (take_away(gap, v) == 0) {
        x = difference(x, y);
      } else {
        gap = v;
        take_away(gap, u);
        const Scalar32 gap_factor = difference(y, x);
        v = u;
        y = x;
        x = gap_factor;
      }
      u = gap;
    }
    const unsigned zeros = trailing_zeros(u[0]);
    u = limbs_from<8, 0>(u, zeros);
    x = halved(x, zeros);
  }
  return y;
}

// The sum of columns[i] * 256^i, as a product of byte matrices leaves it. Columns are below 2^31.
template <int Columns>
FRESHET_HD Limbs<Columns / 4 + 1> join_byte_columns(const std::uint32_t (&columns)[Columns]) {
  static_assert(Columns % 4 == 0);
  Limbs<Columns / 4 + 1> joined{};
  FRESHET_UNROLL
  for (int byte = 3; byte >= 0; --byte) {
    Limbs<Columns / 4 + 1> every_fourth{};
    FRESHET_UNROLL
    for (int i = 0; i < Columns / 4; ++i) every_fourth[i] = columns[4 * i + byte];
    if (byte < 3) add_into(every_fourth, byte_shifted<Columns / 4 + 1>(joined));
    joined = every_fourth;
  }
  return joined;
}

}  // namespace scalar32
}  // namespace freshet
