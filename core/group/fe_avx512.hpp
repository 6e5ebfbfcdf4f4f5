// GF(2^255 - 19), eight elements at a time, in five 51-bit limbs. Included through fe_lanes.hpp.
//
// The multiplier reads 52 bits, so a product carries its operands, which may have limbs of up to 2^63, and
// leaves its result uncarried, below 2^60. A difference adds 2^61, and may subtract as much.
#pragma once

#include "core/group/fe_limbs.hpp"

namespace freshet::avx512 {

using Fe = FeLimbs<5>;

FRESHET_LANES inline Fe carried(const Fe& a) {
  Fe result = a.carried_but_for_top();
  add_low_product(result.limb[0], a.top_carry(), splat(19));
  return result;
}

FRESHET_LANES inline Fe operator-(const Fe& a, const Fe& b) { return a.plus_multiple_of_p_minus(1 << 10, b); }

// With limbs below 2^51 + 2^17, a column is below 7.1 * 2^52, and 20 of them below 2^60.
FRESHET_LANES_INLINE Fe from_columns(const Lanes (&column)[10]) {
  Lanes nineteen = splat(19);
  settle(nineteen);  // One multiplication is cheaper than the four shifts and sums that GCC would make of it.
  Fe result;
  FRESHET_UNROLL
  for (int k = 0; k < 5; ++k) {
    result.limb[k] = column[k] + nineteen * column[k + 5];
  }
  return result;
}

// The high half of a product starts at bit 52, so it counts twice in the next column.
FRESHET_LANES inline Fe operator*(const Fe& left, const Fe& right) {
  const Fe a = carried(left);
  const Fe b = carried(right);
  Lanes column[10] = {};
  FRESHET_UNROLL
  for (int n = 0; n < 25; ++n) add_high_product(column[n / 5 + n % 5 + 1], a.limb[n / 5], b.limb[n % 5]);
  FRESHET_UNROLL
  for (Lanes& sum : column) sum += sum;
  FRESHET_UNROLL
  for (int n = 0; n < 25; ++n) add_low_product(column[n / 5 + n % 5], a.limb[n / 5], b.limb[n % 5]);
  return from_columns(column);
}

// A product of different limbs counts twice again: the terms go in by weight, 4, 2 and 1.
FRESHET_LANES inline Fe square(const Fe& value) {
  const Fe a = carried(value);
  Lanes column[10] = {};
  FRESHET_UNROLL
  for (int n = 0; n < 25; ++n) {
    if (n / 5 < n % 5) add_high_product(column[n / 5 + n % 5 + 1], a.limb[n / 5], a.limb[n % 5]);
  }
  FRESHET_UNROLL
  for (Lanes& sum : column) sum += sum;
  FRESHET_UNROLL
  for (int n = 0; n < 25; ++n) {
    if (n / 5 < n % 5) add_low_product(column[n / 5 + n % 5], a.limb[n / 5], a.limb[n % 5]);
    if (n / 5 == n % 5) add_high_product(column[n / 5 + n % 5 + 1], a.limb[n / 5], a.limb[n % 5]);
  }
  FRESHET_UNROLL
  for (Lanes& sum : column) sum += sum;
  FRESHET_UNROLL
  for (std::size_t i = 0; i < 5; ++i) add_low_product(column[2 * i], a.limb[i], a.limb[i]);
  return from_columns(column);
}

}  // namespace freshet::avx512
