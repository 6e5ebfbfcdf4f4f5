// GF(2^255 - 19), an element in each lane: a field for edwards.hpp, with masks in place of branches.
#pragma once

#ifdef FRESHET_LANES_AVX512
#include "core/group/fe_avx512.hpp"
#else
#include "core/group/fe_avx2.hpp"
#endif

namespace freshet::FRESHET_LANES_NAMESPACE {

FRESHET_LANES_INLINE Fe select(Lanes mask, const Fe& if_set, const Fe& if_clear) {
  Fe result;
  FRESHET_UNROLL
  for (unsigned i = 0; i < Fe::kLimbs; ++i) result.limb[i] = select(mask, if_set.limb[i], if_clear.limb[i]);
  return result;
}

FRESHET_LANES_INLINE Fe negated_where(Lanes mask, const Fe& a) { return select(mask, Fe{} - a, a); }

// The value below p.
[[gnu::noinline]] FRESHET_LANES inline Quads canonical(const Fe& a) {
  const Fe value = carried(a);  // Below 2p.
  Lanes carry = splat(19);      // Ends as 1 exactly when value + 19 reaches 2^255.
  FRESHET_UNROLL
  for (unsigned i = 0; i < Fe::kLimbs; ++i) carry = (value.limb[i] + carry) >> Fe::width(i);
  carry = -carry & 19;
  Quads result{};
  FRESHET_UNROLL
  for (unsigned i = 0; i < Fe::kLimbs; ++i) {
    carry += value.limb[i];
    set_bits(result, Fe::start(i), Fe::width(i), low_bits(carry, Fe::width(i)));
    carry >>= Fe::width(i);
  }
  return result;
}

FRESHET_LANES_INLINE Lanes mask_of_equals(const Quads& a, const Quads& b) {
  Lanes difference{};
  FRESHET_UNROLL
  for (int i = 0; i < 4; ++i) difference |= a.quad[i] ^ b.quad[i];
  return mask_of_zeros(difference);
}

FRESHET_LANES_INLINE Lanes mask_of_zeros(const Fe& a) { return mask_of_equals(canonical(a), {}); }

// Negative means odd (RFC 9496, section 4.1).
FRESHET_LANES_INLINE Lanes mask_of_negatives(const Fe& a) { return -(canonical(a).quad[0] & 1); }

}  // namespace freshet::FRESHET_LANES_NAMESPACE
