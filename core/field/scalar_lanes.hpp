// GF(q), an element in each lane: sums of products, reduced once at the end. Nothing here branches on a
// value.
#pragma once

#include "core/field/scalar.hpp"
#include "core/simd/lanes.hpp"

namespace freshet::FRESHET_LANES_NAMESPACE {

// A limb leaves the multiplier a spare bit, so an operand may be the uncarried sum of two values below q.
#ifdef FRESHET_LANES_AVX512

inline constexpr unsigned kLimbBits = 51;
using Limb = std::uint64_t;

FRESHET_LANES_INLINE Lanes splat_limb(Limb limb) { return splat(limb); }

// Products of limbs. Each adds less than 2^52 to either half.
struct LimbSum {
  Lanes low;
  Lanes high;

  FRESHET_LANES_INLINE void add(Lanes a, Lanes b) {
    add_low_product(low, a, b);
    add_high_product(high, a, b);
  }
  FRESHET_LANES_INLINE void add_in_turn(Lanes a, Lanes b) { add(a, b); }
  [[nodiscard]] FRESHET_LANES_INLINE Lanes above_limb() const { return (low >> kLimbBits) + high + high; }
};

#else

inline constexpr unsigned kLimbBits = 28;
using Limb = std::uint32_t;

// Fit only for the multiplier, which ignores the high halves.
FRESHET_LANES_INLINE Lanes splat_limb(Limb limb) { return lanes(_mm256_set1_epi32(static_cast<int>(limb))); }

// Products of limbs. Each is at most 2^58.
struct LimbSum {
  Lanes low;

  FRESHET_LANES_INLINE void add(Lanes a, Lanes b) { low += product(a, b); }
  FRESHET_LANES_INLINE void add_in_turn(Lanes a, Lanes b) { add_product(low, a, b); }
  [[nodiscard]] FRESHET_LANES_INLINE Lanes above_limb() const { return low >> kLimbBits; }
};

#endif

inline constexpr std::size_t kTermsPerLimbSum = 32;

// The top limb takes all the bits that are left: at most 2^28 or 2^48 of a value below q.
inline constexpr unsigned kLimbs = (252 + kLimbBits - 1) / kLimbBits;
constexpr unsigned limb_width(unsigned i) { return i + 1 < kLimbs ? kLimbBits : 256 - i * kLimbBits; }

inline Limb limb_of(const Scalar& value, unsigned i) {
  const unsigned index = i * kLimbBits / 64;
  const Uint128 pair = Uint128{index < 3 ? value.limb[index + 1] : 0} << 64 | value.limb[index];
  return static_cast<Limb>(low_half(pair >> (i * kLimbBits % 64)) &
                           ((std::uint64_t{1} << limb_width(i)) - 1));
}

// An element in each lane, limb by limb.
struct alignas(sizeof(Lanes)) Tile {
  Lanes limb[kLimbs];

  FRESHET_LANES_INLINE static Tile from_quads(const Quads& value) {
    Tile tile;
    FRESHET_UNROLL
    for (unsigned i = 0; i < kLimbs; ++i) tile.limb[i] = bits_of(value, i * kLimbBits, limb_width(i));
    return tile;
  }

  FRESHET_LANES static Tile splat_of(const Scalar& value) {
    return from_quads(
        {{splat(value.limb[0]), splat(value.limb[1]), splat(value.limb[2]), splat(value.limb[3])}});
  }
};

// A sum in columns a limb apart. Between calls of carry(), it holds kMostTerms products of values below q, or
// half as many of uncarried sums: with 51-bit limbs each of those adds up to 2^55 to a column, which must
// stay below 2^63.
class alignas(sizeof(Lanes)) TileSum {
 public:
  static constexpr std::size_t kMostTerms = 384;

  FRESHET_LANES_INLINE TileSum() {
    Lanes zero{};
    settle(zero);  // Or it becomes a memset, which is slow to start.
    FRESHET_UNROLL
    for (Lanes& column : column_) column = zero;
  }

  // Adds factors[j] * tiles[j] for each j, `shift` limbs up. A factor is one limb.
  template <class Factors>
  FRESHET_LANES_INLINE void add_products(const Factors& factors, const Tile* tiles, std::size_t count,
                                         unsigned shift) {
    for (std::size_t first = 0; first < count; first += kTermsPerLimbSum) {
      LimbSum sums[kLimbs] = {};
      for (std::size_t j = first; j < std::min(count, first + kTermsPerLimbSum); ++j) {
        const Lanes factor = factors[j];
        FRESHET_UNROLL
        for (unsigned i = 0; i < kLimbs; ++i) sums[i].add(factor, tiles[j].limb[i]);
      }
      Lanes* columns = column_ + shift;
      FRESHET_UNROLL
      for (unsigned i = 0; i < kLimbs; ++i) {
        columns[i] += low_bits(sums[i].low, kLimbBits);
        columns[i + 1] += sums[i].above_limb();
      }
    }
  }

  // Adds sums[i], i limbs up.
  template <std::size_t kCount>
  FRESHET_LANES_INLINE void add_columns(const LimbSum (&sums)[kCount]) {
    FRESHET_UNROLL
    for (unsigned i = 0; i < kCount; ++i) {
      column_[i] += low_bits(sums[i].low, kLimbBits);
      column_[i + 1] += sums[i].above_limb();
    }
  }

  // Adds a[j] * b[j] for each j.
  FRESHET_LANES void add_products(const Tile* a, const Tile* b, std::size_t count) {
    for (unsigned i = 0; i < kLimbs; ++i) add_products(LimbOfEach{a, i}, b, count, i);
  }

  FRESHET_LANES_INLINE void add(const Tile& tile) {
    FRESHET_UNROLL
    for (unsigned i = 0; i < kLimbs; ++i) column_[i] += tile.limb[i];
  }

  // The difference is not negative.
  FRESHET_LANES_INLINE void subtract(const TileSum& other) {
    FRESHET_UNROLL
    for (unsigned i = 0; i < kColumns; ++i) column_[i] -= other.column_[i];
    carry_signed(column_, kColumns - 1);
  }

  FRESHET_LANES_INLINE void carry() { carry_between(0, kColumns - 1); }

  // Modulo q. The widest factor had `factor_limbs` limbs. Uses up the sum.
  FRESHET_LANES_INLINE Quads reduce(unsigned factor_limbs) {
    if (factor_limbs > 1) fold_high_columns(factor_limbs);
    carry_between(0, kLimbs);

    // As 2^252 = -delta, take away the two limbs above 2^252 times delta. That leaves more than -q.
    constexpr unsigned kBitsAbove = kLimbs * kLimbBits - 252;
    constexpr unsigned kTopBits = kLimbBits - kBitsAbove;
    const Lanes above[2] = {
        low_bits(column_[kLimbs - 1] >> kTopBits | column_[kLimbs] << kBitsAbove, kLimbBits),
        column_[kLimbs] >> kTopBits};
    column_[kLimbs - 1] = low_bits(column_[kLimbs - 1], kTopBits);
    FRESHET_UNROLL
    for (unsigned i = 0; i <= kDeltaLimbs; ++i) {
      LimbSum excess{};
      if (i < kDeltaLimbs) excess.add(above[0], splat(limb_of(Scalar::modulus(), i)));
      if (i > 0) excess.add(above[1], splat(limb_of(Scalar::modulus(), i - 1)));
      column_[i] -= low_bits(excess.low, kLimbBits);
      column_[i + 1] -= excess.above_limb();
    }
    carry_signed(column_, kLimbs - 1);

    const Lanes negative = -(column_[kLimbs - 1] >> 63);
    Quads result{};
    Lanes carry{};
    FRESHET_UNROLL
    for (unsigned i = 0; i < kLimbs; ++i) {
      carry += column_[i] + (negative & limb_of(Scalar::modulus(), i));
      set_bits(result, i * kLimbBits, limb_width(i), low_bits(carry, limb_width(i)));
      carry >>= kLimbBits;
    }
    return result;
  }

 private:
  static constexpr unsigned kColumns = 2 * kLimbs + 1;
  static constexpr unsigned kDeltaLimbs = (125 + kLimbBits - 1) / kLimbBits;

  struct LimbOfEach {
    const Tile* tiles;
    unsigned index;

    FRESHET_LANES_INLINE Lanes operator[](std::size_t j) const { return tiles[j].limb[index]; }
  };

  // What a unit in each column from kLimbs on is worth, modulo q.
  struct HighWeights {
    Tile of_column[kColumns - kLimbs];

    FRESHET_LANES HighWeights() {
      Scalar weight = fold_high_limb({}, std::uint64_t{1} << (kLimbs * kLimbBits - 252));
      for (Tile& tile : of_column) {
        tile = Tile::splat_of(weight);
        weight = weight * Scalar::from_u64(std::uint64_t{1} << kLimbBits);
      }
    }
  };

  FRESHET_LANES_INLINE void carry_between(unsigned first, unsigned last) {
    FRESHET_UNROLL
    for (unsigned i = first; i < last; ++i) {
      column_[i + 1] += column_[i] >> kLimbBits;
      column_[i] = low_bits(column_[i], kLimbBits);
    }
  }

  FRESHET_LANES_INLINE static void carry_signed(Lanes* columns, unsigned last) {
    FRESHET_UNROLL
    for (unsigned i = 0; i < last; ++i) {
      columns[i + 1] += reinterpret_cast<Lanes>(reinterpret_cast<SignedLanes>(columns[i]) >> kLimbBits);
      columns[i] = low_bits(columns[i], kLimbBits);
    }
  }

  // Leaves a sum that ends in column kLimbs.
  FRESHET_LANES void fold_high_columns(unsigned factor_limbs) {
    static const HighWeights weights;
    Lanes high[kColumns - kLimbs];
    Lanes carry{};
    for (unsigned i = 0; i <= factor_limbs; ++i) {
      carry += column_[kLimbs + i];
      high[i] = low_bits(carry, kLimbBits);
      carry >>= kLimbBits;
    }
    column_[kLimbs] = Lanes{};
    add_products(high, weights.of_column, factor_limbs + 1, 0);
  }

  Lanes column_[kColumns];
};

}  // namespace freshet::FRESHET_LANES_NAMESPACE
