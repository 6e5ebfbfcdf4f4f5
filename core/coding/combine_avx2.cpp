// Four words at a time, in nine 28-bit limbs. 9 * 28 = 252, so a value below q has limbs of at most 2^28,
// and what lies above them folds back through 2^252 = -delta.
#include "core/coding/combine.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#define FRESHET_AVX2 __attribute__((target("avx2,bmi2")))

namespace freshet::detail {
namespace {

constexpr std::size_t kLanes = 4;
constexpr std::size_t kLimbs = 9;
constexpr int kLimbBits = 28;
// A sum of 256 full products is below 2^514; its top column takes whatever is above 2^504.
constexpr std::size_t kMaxColumns = 2 * kLimbs + 1;
// A product of limbs is at most 2^56, so this many fit a 64-bit lane.
constexpr std::size_t kTermsPerCarry = 128;
constexpr std::size_t kPrefetchWords = 4 * kLanes;

using Lanes = __m256i;

// The same four words of one input, limb by limb.
struct alignas(32) Tile {
  std::uint64_t limb[kLimbs][kLanes];
};

std::uint32_t limb_of(const Scalar& value, std::size_t index) {
  return value.bits(static_cast<unsigned>(index) * kLimbBits,
                    index + 1 == kLimbs ? kLimbBits + 1 : kLimbBits);
}

// The weights as [row][limb][input], with only as many limbs as the widest one needs.
class WeightLimbs {
 public:
  explicit WeightLimbs(const Matrix& weights) : inputs_(weights.columns()) {
    for (const Scalar& weight : weights.cells()) {
      count_ = std::max(count_, std::min<std::size_t>(kLimbs, ceil_div(weight.bit_width(), kLimbBits)));
    }
    limbs_.reserve(weights.cells().size() * count_);
    for (std::size_t r = 0; r < weights.rows(); ++r) {
      for (std::size_t limb = 0; limb < count_; ++limb) {
        for (const Scalar& weight : weights.row(r)) limbs_.push_back(limb_of(weight, limb));
      }
    }
  }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const std::uint32_t* at(std::size_t row, std::size_t limb) const {
    return &limbs_[(row * count_ + limb) * inputs_];
  }

 private:
  std::size_t inputs_;
  std::size_t count_ = 1;
  std::vector<std::uint32_t> limbs_;
};

// Row i is 2^(28 (9 + i)) mod q: what a unit in that column is worth.
using ColumnWeights = std::array<std::array<std::uint32_t, kLimbs>, kMaxColumns - kLimbs>;

ColumnWeights make_column_weights() {
  ColumnWeights table{};
  Scalar weight = fold_high_limb(Scalar{}, 1);
  for (auto& row : table) {
    for (std::size_t limb = 0; limb < kLimbs; ++limb) row[limb] = limb_of(weight, limb);
    weight = weight * Scalar::from_u64(std::uint64_t{1} << kLimbBits);
  }
  return table;
}

FRESHET_AVX2 inline Lanes low_limb(Lanes value) {
  return _mm256_and_si256(value, _mm256_set1_epi64x((1 << kLimbBits) - 1));
}
FRESHET_AVX2 inline Lanes above_limb(Lanes value) { return _mm256_srli_epi64(value, kLimbBits); }
FRESHET_AVX2 inline Lanes splat(std::uint32_t limb) { return _mm256_set1_epi32(static_cast<int>(limb)); }

FRESHET_AVX2 inline Lanes load_halves(const std::uint8_t* low, const std::uint8_t* high) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(high), reinterpret_cast<const __m128i*>(low));
}

// Reads exactly the bytes of four words.
FRESHET_AVX2 inline void unpack(const std::uint8_t* words, std::size_t stride, Tile& tile) {
  const std::uint8_t* second = words + stride;
  const Lanes front_02 = load_halves(words, words + 2 * stride);
  const Lanes front_13 = load_halves(second, second + 2 * stride);
  const Lanes back_02 = load_halves(words + stride - 16, words + 3 * stride - 16);
  const Lanes back_13 = load_halves(second + stride - 16, second + 3 * stride - 16);

  // The back half starts at bit 128 of a coded word and at bit 120 of a source word.
  Lanes quad[4] = {_mm256_unpacklo_epi64(front_02, front_13), _mm256_unpackhi_epi64(front_02, front_13),
                   _mm256_unpacklo_epi64(back_02, back_13), _mm256_unpackhi_epi64(back_02, back_13)};
  if (stride == kSourceWordBytes) {
    quad[2] = _mm256_or_si256(_mm256_srli_epi64(quad[2], 8), _mm256_slli_epi64(quad[3], 56));
    quad[3] = _mm256_srli_epi64(quad[3], 8);
  }
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kLimbs; ++i) {
    const std::size_t index = i * kLimbBits / 64;
    const int shift = static_cast<int>(i * kLimbBits % 64);
    Lanes limb = _mm256_srli_epi64(quad[index], shift);
    if (shift + kLimbBits > 64) limb = _mm256_or_si256(limb, _mm256_slli_epi64(quad[index + 1], 64 - shift));
    _mm256_store_si256(reinterpret_cast<Lanes*>(tile.limb[i]), i + 1 == kLimbs ? limb : low_limb(limb));
  }
}

FRESHET_AVX2 void unpack_inputs(std::span<const WordView> inputs, std::size_t word, std::size_t count,
                                Tile* tiles) {
  for (const WordView& input : inputs) {
    const std::uint8_t* words = input.data() + word * input.stride();
    std::uint8_t padded[kLanes * kCodedWordBytes];
    if (count < kLanes) [[unlikely]] {
      std::memset(padded, 0, sizeof padded);
      std::memcpy(padded, words, count * input.stride());
      words = padded;
    } else if (word + kPrefetchWords + kLanes <= input.size()) {
      // There are more streams than the hardware prefetcher follows.
      __builtin_prefetch(words + kPrefetchWords * input.stride());
      __builtin_prefetch(words + kPrefetchWords * input.stride() + 64);
    }
    unpack(words, input.stride(), *tiles++);
  }
}

// columns[0..9] += the sum of factors[j] * tiles[j]. Each column grows by less than 2^36.
FRESHET_AVX2 inline void accumulate(const Tile* tiles, const std::uint32_t* factors, std::size_t count,
                                    Lanes* columns) {
  Lanes sums[kLimbs] = {};
  for (std::size_t j = 0; j < count; ++j) {
    const Lanes factor = splat(factors[j]);
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kLimbs; ++i) {
      const Lanes limbs = _mm256_load_si256(reinterpret_cast<const Lanes*>(tiles[j].limb[i]));
      sums[i] =
          _mm256_add_epi64(sums[i], _mm256_mul_epu32(factor, limbs));  // May reach 2^63, unlike a signed +.
    }
  }
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kLimbs; ++i) {
    columns[i] += low_limb(sums[i]);
    columns[i + 1] += above_limb(sums[i]);
  }
}

FRESHET_AVX2 inline void propagate_carries(Lanes* columns, std::size_t first, std::size_t last) {
  for (std::size_t i = first; i < last; ++i) {
    columns[i + 1] += above_limb(columns[i]);
    columns[i] = low_limb(columns[i]);
  }
}

// Brings columns 9 to `last` down into the first nine, adding at most 10 * 2^56 to each.
FRESHET_AVX2 inline void fold_high_columns(Lanes* columns, std::size_t last, const ColumnWeights& weights) {
  propagate_carries(columns, kLimbs, last);
  for (std::size_t high = kLimbs; high <= last; ++high) {
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kLimbs; ++i) {
      columns[i] += _mm256_mul_epu32(columns[high], splat(weights[high - kLimbs][i]));
    }
  }
  columns[kLimbs] = _mm256_setzero_si256();
}

// Reduces ten columns and writes the first `count` words. False when one does not fit `stride`.
FRESHET_AVX2 inline bool store_words(Lanes* columns, std::uint8_t* words, std::size_t stride,
                                     std::size_t count) {
  Lanes quad[5] = {};
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kLimbs; ++i) {
    propagate_carries(columns, i, i + 1);
    const std::size_t index = i * kLimbBits / 64;
    const int shift = static_cast<int>(i * kLimbBits % 64);
    quad[index] |= _mm256_slli_epi64(columns[i], shift);
    if (shift + kLimbBits > 64) quad[index + 1] |= _mm256_srli_epi64(columns[i], 64 - shift);
  }
  quad[4] = columns[kLimbs];
  std::uint64_t parts[5][kLanes];
  std::memcpy(parts, quad, sizeof parts);

  bool fitted = true;
  for (std::size_t lane = 0; lane < count; ++lane) {
    const Scalar low{{parts[0][lane], parts[1][lane], parts[2][lane], parts[3][lane]}};
    fitted &= store_word(fold_high_limb(low, parts[4][lane]), words + lane * stride, stride);
  }
  return fitted;
}

FRESHET_AVX2 std::vector<bool> combine_tiles(std::span<const WordView> inputs, const WeightLimbs& weights,
                                             std::span<const MutableBytes> outputs) {
  static const ColumnWeights column_weights = make_column_weights();
  const std::size_t words = inputs.front().size();
  std::vector<Tile> tiles(inputs.size());
  std::vector<bool> fitted(outputs.size(), true);

  for (std::size_t word = 0; word < words; word += kLanes) {
    const std::size_t count = std::min(kLanes, words - word);
    unpack_inputs(inputs, word, count, tiles.data());
    for (std::size_t r = 0; r < outputs.size(); ++r) {
      Lanes columns[kMaxColumns];
      FRESHET_UNROLL
      for (Lanes& column : columns) column = _mm256_setzero_si256();
      for (std::size_t limb = 0; limb < weights.count(); ++limb) {
        for (std::size_t j = 0; j < tiles.size(); j += kTermsPerCarry) {
          accumulate(&tiles[j], weights.at(r, limb) + j, std::min(kTermsPerCarry, tiles.size() - j),
                     columns + limb);
        }
      }
      if (weights.count() > 1) fold_high_columns(columns, kLimbs + weights.count(), column_weights);
      const std::size_t stride =
          outputs[r].size() == words * kCodedWordBytes ? kCodedWordBytes : kSourceWordBytes;
      if (!store_words(columns, &outputs[r][word * stride], stride, count)) fitted[r] = false;
    }
  }
  return fitted;
}

}  // namespace

std::vector<bool> combine_avx2(std::span<const WordView> inputs, const Matrix& weights,
                               std::span<const MutableBytes> outputs) {
  // The top column, about one unit an input, must stay within a 28-bit limb.
  require(inputs.size() < (std::size_t{1} << 24), "too many inputs for one combination");
  return combine_tiles(inputs, WeightLimbs(weights), outputs);
}

}  // namespace freshet::detail

#endif
