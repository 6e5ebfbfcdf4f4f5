// GF(2^255 - 19), four elements at a time, in ten limbs of 26 and 25 bits. Included through fe_lanes.hpp.
//
// Bounds, in units of a full limb: a product, a difference or a constant is at most 1.01. A difference may
// subtract up to 3.9. A product takes up to 3.3, so that 19 times a limb fits the multiplier's 32 bits; a
// column is then below 125 * 3.3^2 * 2^52 < 2^63.
#pragma once

#include "core/group/fe_limbs.hpp"

namespace freshet::avx2 {

using Fe = FeLimbs<10>;

FRESHET_LANES inline Fe carried(const Fe& a) {
  Fe result = a.carried_but_for_top();
  result.limb[0] += product(a.top_carry(), splat(19));
  return result;
}

FRESHET_LANES inline Fe operator-(const Fe& a, const Fe& b) {
  return carried(a.plus_multiple_of_p_minus(4, b));
}

// Two chains of carries, from columns 0 and 4, run side by side. The result lists its limbs, since GCC would
// copy a whole Fe with a string instruction, which makes a product half as long again.
FRESHET_LANES_INLINE Fe from_columns(Fe columns) {
  FRESHET_UNROLL
  for (const unsigned k : {0, 4, 1, 5, 2, 6, 3, 7, 4, 8, 9, 0}) {
    const Lanes carry = columns.limb[k] >> Fe::width(k);
    columns.limb[k] = low_bits(columns.limb[k], Fe::width(k));
    columns.limb[(k + 1) % 10] += k == 9 ? 19 * carry : carry;
  }
  const auto& [c0, c1, c2, c3, c4, c5, c6, c7, c8, c9] = columns.limb;
  return {{c0, c1, c2, c3, c4, c5, c6, c7, c8, c9}};
}

FRESHET_LANES_INLINE Lanes times_19(Lanes limb) {
  assert(!any(19 * limb >> 32));
  return product(limb, splat(19));
}

// Odd limbs start half a bit late, so a product of two counts twice. Not inlined: a point addition would
// outgrow the cache of decoded instructions.
[[gnu::noinline]] FRESHET_LANES inline Fe operator*(const Fe& a, const Fe& b) {
  Fe wrapped;
  FRESHET_UNROLL
  for (int j = 1; j < 10; ++j) wrapped.limb[j] = times_19(b.limb[j]);
  Fe columns{};
  FRESHET_UNROLL
  for (int i = 0; i < 10; ++i) {
    const Lanes once = a.limb[i];
    const Lanes twice = once + once;
    reread(wrapped);
    FRESHET_UNROLL
    for (int j = 0; j < 10; ++j) {
      add_product(columns.limb[(i + j) % 10], (i & j & 1) != 0 ? twice : once,
                  i + j < 10 ? b.limb[j] : wrapped.limb[j]);
    }
  }
  return from_columns(columns);
}

FRESHET_LANES inline Fe square(const Fe& a) {
  Fe wrapped;
  FRESHET_UNROLL
  for (int j = 5; j < 10; ++j) wrapped.limb[j] = times_19(a.limb[j]);
  Fe columns{};
  FRESHET_UNROLL
  for (int i = 0; i < 10; ++i) {
    reread(wrapped);
    FRESHET_UNROLL
    for (int j = i; j < 10; ++j) {
      const int doublings = (i & j & 1) + (i == j ? 0 : 1);
      add_product(columns.limb[(i + j) % 10], a.limb[i] << doublings,
                  i + j < 10 ? a.limb[j] : wrapped.limb[j]);
    }
  }
  return from_columns(columns);
}

}  // namespace freshet::avx2
