// Powers, in variable time, in any Ring: a type with an Element, product(), square(), and anyone(), which
// tells whether a condition holds for any of the threads that must take each step together.
#pragma once

#include "core/bignum/montgomery.hpp"

namespace freshet {

// Numbers in Montgomery form, one thread each.
template <int N>
struct MontgomeryRing {
  using Element = Limbs<N>;

  // Straight code for longer numbers outgrows the instruction cache.
  static constexpr bool kUnrolled = N <= 16;

  Modulus<N> modulus;

  [[nodiscard]] FRESHET_HD Element product(const Element& a, const Element& b) const {
    if constexpr (kUnrolled) {
      return montgomery_product(a, b, modulus);
    } else {
      return looped_product(a, b);
    }
  }

  [[nodiscard]] FRESHET_HD Element square(const Element& a) const {
    if constexpr (kUnrolled) {
      return montgomery_square(a, modulus);
    } else {
      return product(a, a);
    }
  }

  static FRESHET_HD bool anyone(bool condition) { return condition; }

 private:
  [[nodiscard]] FRESHET_HD_CALLED Element looped_product(const Element& a, const Element& b) const {
    return montgomery_product(a, b.limb, 1, modulus);
  }
};

// An exponent below 2^bits, read in windows of 1 to 31 bits. Even zero has a limb and a window.
struct WindowedExponent {
  const std::uint32_t* limbs;
  int bits;
  int window_bits;

  [[nodiscard]] FRESHET_HD int windows() const { return bits == 0 ? 1 : (bits - 1) / window_bits + 1; }

  [[nodiscard]] FRESHET_HD int digit(int window) const {
    const int at = window * window_bits / kLimbBits;
    const std::uint64_t next = (at + 1) * kLimbBits < bits ? limbs[at + 1] : 0;
    const std::uint64_t from_window = (next << kLimbBits | limbs[at]) >> window * window_bits % kLimbBits;
    return static_cast<int>(from_window & ((1U << window_bits) - 1));
  }
};

// powers[d] = base^d for each digit d.
template <class Ring, class Element = typename Ring::Element>
FRESHET_HD void fill_digit_powers(const Ring& ring, const Element& one, const Element& base, int window_bits,
                                  Element* powers) {
  powers[0] = one;
  powers[1] = base;
  Element power = base;
  FRESHET_NO_UNROLL
  for (int digit = 2; digit < 1 << window_bits; ++digit) {
    power = ring.product(power, base);
    powers[digit] = power;
  }
}

// base^exponent, from fill_digit_powers(). Windows are fixed, not sliding, so that threads with different
// exponents square and multiply at the same steps.
template <class Ring, class Element = typename Ring::Element>
FRESHET_HD Element windowed_power(const Ring& ring, const Element* powers, const WindowedExponent& exponent) {
  Element power = powers[exponent.digit(exponent.windows() - 1)];
  FRESHET_NO_UNROLL
  for (int window = exponent.windows() - 2; window >= 0; --window) {
    const int digit = exponent.digit(window);
    FRESHET_NO_UNROLL
    for (int i = 0; i < exponent.window_bits; ++i) power = ring.square(power);
    if (ring.anyone(digit != 0)) power = ring.product(power, Element(powers[digit]));
  }
  return power;
}

// For a base that is raised often: the digit powers of base^(2^(window * window_bits)), window after window.
template <class Ring, class Element = typename Ring::Element>
FRESHET_HD void fill_fixed_base_table(const Ring& ring, const Element& one, Element base, int windows,
                                      int window_bits, Element* table) {
  FRESHET_NO_UNROLL
  for (int window = 0; window < windows; ++window, table += 1 << window_bits) {
    fill_digit_powers(ring, one, base, window_bits, table);
    base = ring.square(table[1 << (window_bits - 1)]);
  }
}

// base^exponent, from fill_fixed_base_table(): one product a window, and no squares.
template <class Ring, class Element = typename Ring::Element>
FRESHET_HD Element fixed_base_power(const Ring& ring, const Element* table,
                                    const WindowedExponent& exponent) {
  Element power = table[exponent.digit(0)];
  FRESHET_NO_UNROLL
  for (int window = 1; window < exponent.windows(); ++window) {
    const int digit = exponent.digit(window);
    if (ring.anyone(digit != 0)) power = ring.product(power, table[(window << exponent.window_bits) + digit]);
  }
  return power;
}

}  // namespace freshet
