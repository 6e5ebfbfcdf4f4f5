// GF(q), q = 2^252 + delta: the order of every group, and the field that packets are mixed in.
// Nothing here branches on a value or indexes by one, except the comparisons, bit_width and vartime_add.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/field/carry.hpp"

namespace freshet {

// Four 64-bit limbs, least first: in memory, the 32 bytes of a coded word. The arithmetic takes and
// returns values below q; from_bytes alone can give more, which is_canonical tells.
struct Scalar {
  std::uint64_t limb[4];

  static FRESHET_HD Scalar from_u64(std::uint64_t value) { return {{value, 0, 0, 0}}; }
  static FRESHET_HD Scalar modulus() {
    return {{0x5812631a5cf5d3ed, 0x14def9dea2f79cd6, 0, 0x1000000000000000}};
  }

  // Little-endian; count <= 32.
  static FRESHET_HD Scalar from_bytes(const std::uint8_t* bytes, std::size_t count) {
    Scalar value{};
    memcpy(value.limb, bytes, count);
    return value;
  }
  FRESHET_HD void to_bytes(std::uint8_t* bytes, std::size_t count) const { memcpy(bytes, limb, count); }

  [[nodiscard]] FRESHET_HD bool is_zero() const { return (limb[0] | limb[1] | limb[2] | limb[3]) == 0; }

  [[nodiscard]] FRESHET_HD bool is_canonical() const {
    const Scalar q = modulus();
    std::uint8_t borrow = 0;
    FRESHET_UNROLL
    for (int i = 0; i < 4; ++i) sub_borrow(limb[i], q.limb[i], borrow);
    return borrow != 0;
  }

  // Bits [first, first + count), with count <= 32; bits past 255 are zero.
  [[nodiscard]] FRESHET_HD std::uint32_t bits(unsigned first, unsigned count) const {
    const unsigned index = first / 64;
    const Uint128 pair = (Uint128{index < 3 ? limb[index + 1] : 0} << 64) | (index < 4 ? limb[index] : 0);
    return static_cast<std::uint32_t>(low_half(pair >> (first % 64)) & ((std::uint64_t{1} << count) - 1));
  }

  [[nodiscard]] unsigned bit_width() const {
    for (unsigned i = 4; i-- > 0;) {
      if (limb[i] != 0) return 64 * i + static_cast<unsigned>(std::bit_width(limb[i]));
    }
    return 0;
  }
};

FRESHET_HD bool operator==(const Scalar& a, const Scalar& b) {
  return a.limb[0] == b.limb[0] && a.limb[1] == b.limb[1] && a.limb[2] == b.limb[2] && a.limb[3] == b.limb[3];
}

// Right whenever -q <= a - b < q, which the sum below relies on.
FRESHET_HD Scalar operator-(const Scalar& a, const Scalar& b) {
  const Scalar q = Scalar::modulus();
  Scalar result;
  std::uint8_t borrow = 0;
  FRESHET_UNROLL
  for (int i = 0; i < 4; ++i) result.limb[i] = sub_borrow(a.limb[i], b.limb[i], borrow);
  const std::uint64_t if_negative = 0 - std::uint64_t{borrow};
  std::uint8_t carry = 0;
  FRESHET_UNROLL
  for (int i = 0; i < 4; ++i) result.limb[i] = add_carry(result.limb[i], q.limb[i] & if_negative, carry);
  return result;
}

FRESHET_HD Scalar operator-(const Scalar& a) { return Scalar{} - a; }

FRESHET_HD Scalar operator+(const Scalar& a, const Scalar& b) {
  Scalar sum;
  std::uint8_t carry = 0;
  FRESHET_UNROLL
  for (int i = 0; i < 4; ++i) sum.limb[i] = add_carry(a.limb[i], b.limb[i], carry);
  return sum - Scalar::modulus();
}

// (low + high * 2^252) mod q, for low < 2^252. As 2^252 = -delta, that is low - high * delta, and the
// product is below 2^189.
FRESHET_HD Scalar fold_high_limb(const Scalar& low, std::uint64_t high) {
  const Scalar q = Scalar::modulus();
  const Uint128 first = Uint128{high} * q.limb[0];
  const Uint128 second = Uint128{high} * q.limb[1] + high_half(first);
  return low - Scalar{{low_half(first), low_half(second), high_half(second), 0}};
}

// A sum of products, reduced once at the end. Each product is below 2^512, so it holds 2^56 of them.
class ProductSum {
 public:
  // A sum that was formed elsewhere. The top limb is below 2^56.
  static FRESHET_HD ProductSum from_limbs(const std::uint64_t (&limbs)[9]) {
    ProductSum sum;
    FRESHET_UNROLL
    for (int i = 0; i < 9; ++i) sum.limb_[i] = limbs[i];
    return sum;
  }

  FRESHET_HD void add(const Scalar& a, const Scalar& b) {
    Column column;
    FRESHET_UNROLL
    for (int k = 0; k < 9; ++k) {
      column.add(limb_[k]);
      FRESHET_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (k - i >= 0 && k - i < 4) column.add(Uint128{a.limb[i]} * b.limb[k - i]);
      }
      limb_[k] = column.shift_out();
    }
  }

  // For a public `coefficient`. Most are a sender's short ones, which take a quarter of the products.
  FRESHET_HD void vartime_add(const Scalar& a, const Scalar& coefficient) {
    if ((coefficient.limb[1] | coefficient.limb[2] | coefficient.limb[3]) != 0) {
      add(a, coefficient);
      return;
    }
    std::uint64_t carry = 0;
    FRESHET_UNROLL
    for (int k = 0; k < 4; ++k) {
      const Uint128 term = wide_product(a.limb[k], coefficient.limb[0]) + limb_[k] + carry;
      limb_[k] = low_half(term);
      carry = high_half(term);
    }
    limb_[4] += carry;
    // Short multiples of a 128-bit secret never overflow this limb, so the branch tells nothing of it.
    if (limb_[4] >= carry) return;
    for (int k = 5; k < 9; ++k) {
      if (++limb_[k] != 0) return;
    }
  }

  [[nodiscard]] FRESHET_HD bool is_empty() const {
    std::uint64_t bits = 0;
    FRESHET_UNROLL
    for (const std::uint64_t limb : limb_) bits |= limb;
    return bits == 0;
  }

  [[nodiscard]] FRESHET_HD Scalar reduce() const {
    // 2^(64 i) mod q, for i = 4 to 8.
    constexpr Scalar kLimbWeights[5] = {
        {{0xd6ec31748d98951d, 0xc6ef5bf4737dcf70, 0xfffffffffffffffe, 0xfffffffffffffff}},
        {{0x5812631a5cf5d3ed, 0x93b8c838d39a5e06, 0xb2106215d086329a, 0xffffffffffffffe}},
        {{0x39822129a02a6271, 0xb64a7f435e4fdd95, 0x7ed9ce5a30a2c131, 0x2106215d086329a}},
        {{0x79daf520a00acb65, 0xe24babbe38d1d7a9, 0xb399411b7c309a3d, 0xed9ce5a30a2c131}},
        {{0xa40611e3449c0f01, 0xd00e1ba768859347, 0xceec73d217f5be65, 0x399411b7c309a3d}}};
    // Below 2^256 + (4 * 2^64 + 2^56) * 2^252 < 2^319: five limbs hold it.
    std::uint64_t sum[4];
    Column column;
    FRESHET_UNROLL
    for (int k = 0; k < 4; ++k) {
      column.add(limb_[k]);
      FRESHET_UNROLL
      for (int i = 0; i < 5; ++i) column.add(Uint128{kLimbWeights[i].limb[k]} * limb_[i + 4]);
      sum[k] = column.shift_out();
    }

    // The 67 bits above 2^252 times delta stay below 2^192.
    const std::uint64_t above[2] = {sum[3] >> 60 | column.low << 4, column.low >> 60};
    const Scalar q = Scalar::modulus();
    Scalar excess{};
    column = {};
    FRESHET_UNROLL
    for (int k = 0; k < 3; ++k) {
      if (k < 2) column.add(Uint128{above[0]} * q.limb[k]);
      if (k > 0) column.add(Uint128{above[1]} * q.limb[k - 1]);
      excess.limb[k] = column.shift_out();
    }
    return Scalar{{sum[0], sum[1], sum[2], sum[3] & (q.limb[3] - 1)}} - excess;
  }

  // The sum over 2^256, by Montgomery's reduction: cheaper, for a caller to whom scale does not matter.
  // For at most 15 products of values below q, so that the quotient is below 2q.
  [[nodiscard]] FRESHET_HD Scalar reduce_scaled() const {
    constexpr std::uint64_t kMinusInverseOfQ = 0xd2b51da312547e1b;  // Modulo 2^64.
    const Scalar q = Scalar::modulus();
    Scalar multiple{};
    Scalar quotient{};
    Column column;
    FRESHET_UNROLL
    for (int k = 0; k < 8; ++k) {
      column.add(limb_[k]);
      FRESHET_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (k - i == 1 || k - i == 3) column.add(Uint128{multiple.limb[i]} * q.limb[k - i]);
      }
      if (k < 4) {
        multiple.limb[k] = column.low * kMinusInverseOfQ;
        column.add(Uint128{multiple.limb[k]} * q.limb[0]);
      }
      quotient.limb[k % 4] = column.shift_out();
    }
    return quotient - q;
  }

 private:
  std::uint64_t limb_[9] = {};
};

FRESHET_HD Scalar operator*(const Scalar& a, const Scalar& b) {
  ProductSum product;
  product.add(a, b);
  return product.reduce();
}

// 64 little-endian bytes modulo q: uniform when they are.
FRESHET_HD Scalar reduce_wide(const std::uint8_t* bytes) {
  const Scalar high = Scalar::from_bytes(bytes + 32, 32) * Scalar{{0, 0, 1, 0}};
  ProductSum sum;
  sum.add(high, Scalar{{0, 0, 1, 0}});
  sum.add(Scalar::from_bytes(bytes, 32), Scalar::from_u64(1));
  return sum.reduce();
}

}  // namespace freshet
