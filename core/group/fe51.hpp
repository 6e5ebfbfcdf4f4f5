// GF(2^255 - 19) in five 51-bit limbs, for 64-bit CPUs.
//
// Bounds, in units of 2^51 a limb: a product, a negation or a constant is "short", at most 1.01. A sum
// adds its operands' bounds. A difference adds 4, and may subtract up to 3. A product takes up to 8.
#pragma once

#include <array>
#include <cassert>
#include <cstdint>

#include "core/field/carry.hpp"

namespace freshet {

struct Fe51 {
  static constexpr std::uint64_t kMask = (std::uint64_t{1} << 51) - 1;
  using Words = std::array<std::uint64_t, 4>;

  std::uint64_t limb[5];

  // Ignores bit 255.
  static FRESHET_HD Fe51 from_words(std::uint64_t w0, std::uint64_t w1, std::uint64_t w2, std::uint64_t w3) {
    return {{w0 & kMask, (w0 >> 51 | w1 << 13) & kMask, (w1 >> 38 | w2 << 26) & kMask,
             (w2 >> 25 | w3 << 39) & kMask, (w3 >> 12) & kMask}};
  }

  [[nodiscard]] FRESHET_HD Fe51 carried() const {
    return {{(limb[0] & kMask) + 19 * (limb[4] >> 51), (limb[1] & kMask) + (limb[0] >> 51),
             (limb[2] & kMask) + (limb[1] >> 51), (limb[3] & kMask) + (limb[2] >> 51),
             (limb[4] & kMask) + (limb[3] >> 51)}};
  }

  // The canonical value, below p.
  [[nodiscard]] Words to_words() const {
    Fe51 v = carried();        // Below 2p.
    std::uint64_t carry = 19;  // Ends as 1 exactly when v + 19 reaches 2^255.
    for (const std::uint64_t part : v.limb) carry = (part + carry) >> 51;
    carry *= 19;
    for (std::uint64_t& part : v.limb) {
      part += carry;
      carry = part >> 51;
      part &= kMask;
    }
    return {v.limb[0] | v.limb[1] << 51, v.limb[1] >> 13 | v.limb[2] << 38, v.limb[2] >> 26 | v.limb[3] << 25,
            v.limb[3] >> 39 | v.limb[4] << 12};
  }

  // Each column is below 2^115, and the top one, which has no factor of 19, below 2^111.
  static FRESHET_HD Fe51 from_columns(Uint128 c0, Uint128 c1, Uint128 c2, Uint128 c3, Uint128 c4) {
    c1 += low_half(c0 >> 51);
    c2 += low_half(c1 >> 51);
    c3 += low_half(c2 >> 51);
    c4 += low_half(c3 >> 51);
    const std::uint64_t first = (low_half(c0) & kMask) + 19 * low_half(c4 >> 51);
    return {{first & kMask, (low_half(c1) & kMask) + (first >> 51), low_half(c2) & kMask,
             low_half(c3) & kMask, low_half(c4) & kMask}};
  }

  [[nodiscard]] FRESHET_HD bool fits_product() const {
    return (limb[0] | limb[1] | limb[2] | limb[3] | limb[4]) >> 54 == 0;
  }
};

FRESHET_HD Fe51 operator+(const Fe51& a, const Fe51& b) {
  Fe51 sum;
  FRESHET_UNROLL
  for (int i = 0; i < 5; ++i) sum.limb[i] = a.limb[i] + b.limb[i];
  return sum;
}

FRESHET_HD Fe51 operator-(const Fe51& a, const Fe51& b) {
  Fe51 difference;
  FRESHET_UNROLL
  for (int i = 0; i < 5; ++i) {
    const std::uint64_t four_p = 4 * (i == 0 ? Fe51::kMask - 18 : Fe51::kMask);
    assert(b.limb[i] <= four_p);
    difference.limb[i] = a.limb[i] + four_p - b.limb[i];
  }
  return difference;
}

FRESHET_HD Fe51 operator-(const Fe51& a) { return (Fe51{} - a.carried()).carried(); }

FRESHET_HD Fe51 operator*(const Fe51& a, const Fe51& b) {
  assert(a.fits_product() && b.fits_product());
  Uint128 column[5] = {};
  FRESHET_UNROLL
  for (int k = 0; k < 5; ++k) {
    FRESHET_UNROLL
    for (int i = 0; i < 5; ++i) {
      column[k] += Uint128{a.limb[i]} * (i <= k ? b.limb[k - i] : 19 * b.limb[k + 5 - i]);
    }
  }
  return Fe51::from_columns(column[0], column[1], column[2], column[3], column[4]);
}

FRESHET_HD Fe51 square(const Fe51& a) {
  assert(a.fits_product());
  const auto [a0, a1, a2, a3, a4] = a.limb;
  return Fe51::from_columns(
      wide_product(a0, a0) + wide_product(2 * a1, 19 * a4) + wide_product(2 * a2, 19 * a3),
      wide_product(2 * a0, a1) + wide_product(2 * a2, 19 * a4) + wide_product(a3, 19 * a3),
      wide_product(2 * a0, a2) + wide_product(a1, a1) + wide_product(2 * a3, 19 * a4),
      wide_product(2 * a0, a3) + wide_product(2 * a1, a2) + wide_product(a4, 19 * a4),
      wide_product(2 * a0, a4) + wide_product(2 * a1, a3) + wide_product(a2, a2));
}

inline bool operator==(const Fe51& a, const Fe51& b) { return a.to_words() == b.to_words(); }
inline bool is_negative(const Fe51& a) { return (a.to_words()[0] & 1) != 0; }

}  // namespace freshet
