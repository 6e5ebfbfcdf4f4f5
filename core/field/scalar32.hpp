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

// A signed number in digits of 30 bits. Only the last has a sign.
struct SignedDigits {
  static constexpr int kBits = 30;
  static constexpr std::uint32_t kMask = (1U << kBits) - 1;

  static FRESHET_HD SignedDigits of(const Scalar32& value) {
    SignedDigits digits;
    FRESHET_UNROLL
    for (int i = 0; i < 9; ++i) {
      const int at = kBits * i / 32;
      const std::uint64_t pair = value[at] | std::uint64_t{at < 7 ? value[at + 1] : 0} << 32;
      digits.digit[i] = static_cast<std::int32_t>(pair >> (kBits * i % 32) & kMask);
    }
    return digits;
  }

  [[nodiscard]] FRESHET_HD bool is_zero() const {
    std::int32_t any = 0;
    FRESHET_UNROLL
    for (const std::int32_t each : digit) any |= each;
    return any == 0;
  }

  // In two's complement.
  [[nodiscard]] FRESHET_HD Limbs<9> limbs() const {
    Limbs<9> value;
    FRESHET_UNROLL
    for (int i = 0; i < 8; ++i) {
      value[i] = static_cast<std::uint32_t>(digit[i]) >> 2 * i | static_cast<std::uint32_t>(digit[i + 1])
                                                                     << (kBits - 2 * i);
    }
    value[8] = digit[8] >> 16;
    return value;
  }

  std::int32_t digit[9];
};

// One row of the matrix of 30 division steps: |of_f| + |of_g| <= 2^30.
struct StepRow {
  std::int32_t of_f;
  std::int32_t of_g;

  // (of_f * f + of_g * g + multiple * q) / 2^30, which is exact. Columns stay below 2^62.
  [[nodiscard]] FRESHET_HD SignedDigits times(const SignedDigits& f, const SignedDigits& g,
                                              std::int32_t multiple = 0) const {
    const SignedDigits q = SignedDigits::of(low_limbs<8>(Scalar::modulus()));
    SignedDigits result;
    std::int64_t column = 0;
    FRESHET_UNROLL
    for (int i = 0; i < 9; ++i) {
      column += std::int64_t{of_f} * f.digit[i] + std::int64_t{of_g} * g.digit[i] +
                std::int64_t{multiple} * q.digit[i];
      if (i > 0) result.digit[i - 1] = static_cast<std::int32_t>(column & SignedDigits::kMask);
      column >>= SignedDigits::kBits;
    }
    result.digit[8] = static_cast<std::int32_t>(column);
    return result;
  }

  // The same modulo q. The result's size is at most q more than the larger operand's.
  [[nodiscard]] FRESHET_HD SignedDigits times_mod_q(const SignedDigits& x, const SignedDigits& y) const {
    constexpr std::uint32_t kMinusInverseOfQ = 0x12547e1b;  // Modulo 2^32.
    const auto low =
        static_cast<std::uint32_t>(std::int64_t{of_f} * x.digit[0] + std::int64_t{of_g} * y.digit[0]);
    return times(x, y, static_cast<std::int32_t>(low * kMinusInverseOfQ & SignedDigits::kMask));
  }
};

// Of a limb that is not zero.
FRESHET_HD int trailing_zeros(std::uint32_t limb) {
#ifdef __CUDA_ARCH__
  return __clz(__brev(limb));
#else
  return std::countr_zero(limb);
#endif
}

// The matrix of 30 division steps (Bernstein and Yang, 2019), which depend only on the lowest digits. A step
// swaps f and g if delta is positive and g is odd, then adds f to an odd g, and halves g.
struct DivisionSteps {
  FRESHET_HD DivisionSteps(int& delta, std::uint32_t f, std::uint32_t g) {
    for (int left = SignedDigits::kBits;;) {
      const int zeros = trailing_zeros(g | 1U << left);
      g >>= zeros;
      next_f = {next_f.of_f << zeros, next_f.of_g << zeros};
      delta += zeros;
      left -= zeros;
      if (left == 0) return;
      if (delta > 0) {
        const StepRow old_row = next_f;
        const std::uint32_t old_f = f;
        next_f = next_g;
        f = g;
        next_g = {-old_row.of_f, -old_row.of_g};
        g = 0 - old_f;
        delta = -delta;
      }
      // No swap comes in the next 1 - delta steps, so one multiple of f makes all their additions. Modulo 64,
      // f (f^2 - 2) is -1 / f.
      const int steps = 1 - delta < left ? 1 - delta : left;
      const auto multiple = static_cast<std::int32_t>(g * f * (f * f - 2) & 63 & ((1U << steps) - 1));
      g += multiple * f;
      next_g = {next_g.of_f + multiple * next_f.of_f, next_g.of_g + multiple * next_f.of_g};
    }
  }

  StepRow next_f{1, 0};
  StepRow next_g{0, 1};
};

// The inverse, or 0 for 0. 741 division steps, or 25 rounds, always suffice.
FRESHET_HD Scalar32 vartime_inverse(const Scalar32& a) {
  // Throughout, f = x a and g = y a modulo q, and f is odd. At the end g is 0, and f is 1 or -1.
  const Scalar32 q = low_limbs<8>(Scalar::modulus());
  SignedDigits f = SignedDigits::of(q);
  SignedDigits g = SignedDigits::of(a);
  SignedDigits x{};
  SignedDigits y{{1}};
  for (int delta = 1; !g.is_zero();) {
    const auto [next_f, next_g] = DivisionSteps(delta, f.digit[0], g.digit[0]);
    const SignedDigits old_f = f;
    const SignedDigits old_x = x;
    f = next_f.times(old_f, g);
    g = next_g.times(old_f, g);
    x = next_f.times_mod_q(old_x, y);
    y = next_g.times_mod_q(old_x, y);
  }
  Limbs<9> positive = x.limbs();  // |x| < 26 q.
  add_into(positive, byte_shifted<9>(q));
  const Scalar32 inverse = reduced(positive);
  return f.digit[8] < 0 ? negated(inverse) : inverse;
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
