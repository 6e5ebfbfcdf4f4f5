// GF(2^255 - 19) in eight 32-bit limbs, for GPUs. Any 256 bits are a valid operand; 2^256 = 38.
#pragma once

#include "core/field/limbs32.hpp"

namespace freshet {

struct alignas(16) Fe32 {
  Limbs<8> limbs;

  static FRESHET_HD Fe32 from_words(std::uint64_t w0, std::uint64_t w1, std::uint64_t w2, std::uint64_t w3) {
    const std::uint64_t words[4] = {w0, w1, w2, w3};
    Fe32 value;
    FRESHET_UNROLL
    for (int i = 0; i < 8; ++i) value.limbs[i] = static_cast<std::uint32_t>(words[i / 2] >> (32 * (i % 2)));
    return value;
  }

  // low + top * 2^256, for top < 2^26, as a value below 2^255 + 2^32.
  static FRESHET_HD Fe32 folded(Limbs<8> low, std::uint32_t top) {
    const std::uint32_t excess = top << 1 | low[7] >> 31;
    low[7] &= 0x7fffffff;
    add_into(low, Limbs<1>{19 * excess});
    return {low};
  }

  // The same element, below p.
  [[nodiscard]] FRESHET_HD Fe32 canonical() const {
    const Fe32 below_2p = folded(limbs, 0);
    Fe32 minus_p = below_2p;
    add_into(minus_p.limbs, Limbs<1>{19});
    const bool reached_p = minus_p.limbs[7] >> 31 != 0;
    minus_p.limbs[7] &= 0x7fffffff;
    return reached_p ? minus_p : below_2p;
  }
};

FRESHET_HD Fe32 operator+(const Fe32& a, const Fe32& b) {
  Limbs<8> sum;
  CarryChain chain;
  FRESHET_UNROLL
  for (int i = 0; i < 8; ++i) sum[i] = chain.add(a.limbs[i], b.limbs[i]);
  return Fe32::folded(sum, chain.add(0, 0));
}

FRESHET_HD Fe32 operator-(const Fe32& a, const Fe32& b) {
  Limbs<8> difference;
  CarryChain chain;
  FRESHET_UNROLL
  for (int i = 0; i < 8; ++i) difference[i] = chain.subtract(a.limbs[i], b.limbs[i]);
  const std::uint32_t owed = chain.subtract(0, 0) & 38;
  CarryChain repay;
  FRESHET_UNROLL
  for (int i = 0; i < 8; ++i) difference[i] = repay.subtract(difference[i], i == 0 ? owed : 0);
  // A second borrow leaves at least 2^256 - 38, so the low limb can pay for it alone.
  difference[0] -= repay.subtract(0, 0) & 38;
  return {difference};
}

FRESHET_HD Fe32 operator-(const Fe32& a) { return Fe32{} - a; }

// A product before its last fold: below 40 * 2^256. Sums and differences of two need only their own fold.
struct LooseFe32 {
  Limbs<9> limbs;

  static FRESHET_HD LooseFe32 product(const Fe32& a, const Fe32& b) {
    Limbs<16> sums[2] = {};
    multiply_apart(a.limbs, b.limbs, sums);
    auto& [even, odd] = sums;
    Limbs<8> high;
    CarryChain join_high;
    FRESHET_UNROLL
    for (int i = 0; i < 8; ++i) high[i] = join_high.add(even[8 + i], odd[7 + i]);

    // The low halves take 38 * high while they are still apart.
    odd[7] = 0;
    CarryChain odd_chain;
    FRESHET_UNROLL
    for (int i = 0; i < 8; i += 2) odd_chain.add_product(odd[i], odd[i + 1], high[i + 1], 38);
    CarryChain even_chain;
    FRESHET_UNROLL
    for (int i = 0; i < 8; i += 2) even_chain.add_product(even[i], even[i + 1], high[i], 38);
    even[8] = even_chain.add(0, 0);

    LooseFe32 sum{{{even[0]}}};
    CarryChain join;
    FRESHET_UNROLL
    for (int i = 1; i < 9; ++i) sum.limbs[i] = join.add(even[i], odd[i - 1]);
    return sum;
  }

  [[nodiscard]] FRESHET_HD Limbs<8> low() const {
    return {{limbs[0], limbs[1], limbs[2], limbs[3], limbs[4], limbs[5], limbs[6], limbs[7]}};
  }

  [[nodiscard]] FRESHET_HD Fe32 folded() const { return Fe32::folded(low(), limbs[8]); }
};

FRESHET_HD Fe32 operator+(LooseFe32 a, const LooseFe32& b) {
  add_into(a.limbs, b.limbs);
  return a.folded();
}

// A negative multiple of 2^255 folds to a small negative number, so then p is added too.
FRESHET_HD Fe32 operator-(LooseFe32 a, const LooseFe32& b) {
  CarryChain chain;
  FRESHET_UNROLL
  for (int i = 0; i < 9; ++i) a.limbs[i] = chain.subtract(a.limbs[i], b.limbs[i]);
  const auto sign = static_cast<std::uint32_t>(static_cast<std::int32_t>(a.limbs[8]) >> 31);
  const std::uint32_t excess = a.limbs[8] << 1 | a.limbs[7] >> 31;
  Limbs<8> low = a.low();
  low[7] = (low[7] & 0x7fffffff) | (sign & 0x80000000);
  add_into(low, Limbs<8>{{19 * (excess + sign), sign, sign, sign, sign, sign, sign, sign}});
  return {low};
}

FRESHET_HD Fe32 operator*(const Fe32& a, const Fe32& b) { return LooseFe32::product(a, b).folded(); }

FRESHET_HD Fe32 square(const Fe32& a) { return a * a; }

FRESHET_HD bool operator==(const Fe32& a, const Fe32& b) {
  return a.canonical().limbs == b.canonical().limbs;
}
FRESHET_HD bool is_negative(const Fe32& a) { return (a.canonical().limbs[0] & 1) != 0; }

}  // namespace freshet
