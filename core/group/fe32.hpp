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

FRESHET_HD Fe32 operator*(const Fe32& a, const Fe32& b) {
  const Limbs<16> product = multiply(a.limbs, b.limbs);

  // low + 38 * high, again with even and odd limbs apart. It is below 39 * 2^256.
  Limbs<8> sum;
  Limbs<8> odd;
  CarryChain even_chain;
  FRESHET_UNROLL
  for (int i = 0; i < 8; i += 2) {
    sum[i] = product[i];
    sum[i + 1] = product[i + 1];
    even_chain.add_product(sum[i], sum[i + 1], product[8 + i], 38);
  }
  const std::uint32_t top = even_chain.add(0, 0);
  FRESHET_UNROLL
  for (int i = 0; i < 8; i += 2) set_product(odd[i], odd[i + 1], product[9 + i], 38);
  CarryChain join;
  FRESHET_UNROLL
  for (int i = 1; i < 8; ++i) sum[i] = join.add(sum[i], odd[i - 1]);
  return Fe32::folded(sum, join.add(top, odd[7]));
}

FRESHET_HD Fe32 square(const Fe32& a) { return a * a; }

FRESHET_HD bool operator==(const Fe32& a, const Fe32& b) {
  return a.canonical().limbs == b.canonical().limbs;
}
FRESHET_HD bool is_negative(const Fe32& a) { return (a.canonical().limbs[0] & 1) != 0; }

}  // namespace freshet
