#include "core/coding/combine_lanes.hpp"

#include "core/field/scalar_lanes.hpp"

namespace freshet::FRESHET_LANES_NAMESPACE {
namespace {

static_assert(kMostLaneInputs <= TileSum::kMostTerms);

constexpr std::size_t kTileBytes = kLanes * kCodedWordBytes;

// A payload's last tile goes through a buffer: it may be short, and a source word is moved as 32 bytes.
bool is_last_tile(std::size_t word, std::size_t words) { return word + kLanes >= words; }

// There are more streams than the hardware prefetcher follows.
FRESHET_LANES_INLINE void prefetch_after(const std::uint8_t* tile, const std::uint8_t* end) {
  constexpr std::ptrdiff_t kAheadBytes = 1024;
  if (end - tile < kAheadBytes + std::ptrdiff_t{kTileBytes}) return;
  FRESHET_UNROLL
  for (std::size_t line = 0; line < kTileBytes; line += 64) __builtin_prefetch(tile + kAheadBytes + line);
}

// Lanes past the end are zero. Returns the words' top 64 bits.
FRESHET_LANES_INLINE Lanes load_tile(const WordView& input, std::size_t word, Tile& tile) {
  const std::size_t stride = input.stride();
  const std::uint8_t* bytes = input.data() + word * stride;
  const std::uint8_t* end = input.data() + input.size() * stride;
  prefetch_after(bytes, end);
  std::uint8_t padded[kTileBytes];
  if (is_last_tile(word, input.size())) [[unlikely]] {
    std::fill(std::copy(bytes, end, padded), std::end(padded), 0);
    bytes = padded;
  }
  Quads words = load_strided(bytes, stride);
  words.quad[3] &= ~std::uint64_t{0} >> (8 * (kCodedWordBytes - stride));
  const Tile limbs = Tile::from_quads(words);
  FRESHET_UNROLL
  for (unsigned i = 0; i < kLimbs; ++i) tile.limb[i] = limbs.limb[i];
  return words.quad[3];
}

// False when a word does not fit the output's width.
FRESHET_LANES_INLINE bool store_tile(const Quads& value, MutableBytes output, std::size_t word,
                                     std::size_t words) {
  const std::size_t stride = output.size() == words * kCodedWordBytes ? kCodedWordBytes : kSourceWordBytes;
  const MutableBytes rest = output.subspan(word * stride);
  prefetch_after(rest.data(), rest.data() + rest.size());
  if (is_last_tile(word, words)) [[unlikely]] {
    std::uint8_t padded[kTileBytes];
    store_strided(value, padded, stride);
    std::copy_n(padded, rest.size(), rest.begin());
  } else {
    store_strided(value, rest.data(), stride);
  }
  return stride == kCodedWordBytes || !any(value.quad[3] >> 56);
}

unsigned limbs_of_widest(const Matrix& weights) {
  unsigned bits = 1;
  for (const Scalar& weight : weights.cells()) bits = std::max(bits, weight.bit_width());
  return std::min(kLimbs, (bits + kLimbBits - 1) / kLimbBits);
}

// A product for each weight, in only as many limbs as the widest one needs.
class PlainRows {
 public:
  explicit PlainRows(const Matrix& weights) : inputs_(weights.columns()), limbs_(limbs_of_widest(weights)) {
    weights_.reserve(weights.cells().size() * limbs_);
    for (std::size_t r = 0; r < weights.rows(); ++r) {
      for (unsigned i = 0; i < limbs_; ++i) {
        for (const Scalar& weight : weights.row(r)) weights_.push_back(limb_of(weight, i));
      }
    }
  }

  void take(const Tile* tiles) { tiles_ = tiles; }

  [[nodiscard]] FRESHET_LANES Quads row(std::size_t r) const {
    TileSum sum;
    for (unsigned i = 0; i < limbs_; ++i) {
      sum.add_products(Splats{&weights_[(r * limbs_ + i) * inputs_]}, tiles_, inputs_, i);
    }
    return sum.reduce(limbs_);
  }

 private:
  struct Splats {
    const Limb* limbs;

    FRESHET_LANES_INLINE Lanes operator[](std::size_t j) const { return splat_limb(limbs[j]); }
  };

  std::size_t inputs_;
  unsigned limbs_;
  std::vector<Limb> weights_;  // [row][limb][input]
  const Tile* tiles_ = nullptr;
};

// A product for each two weights, by Winograd's inner product (1968): a x + b y = (a + y)(b + x) - a b - x y.
// All words share the a b of a row, and all rows the x y of a word. Input j pairs with input j + pairs_.
class PairedRows {
 public:
  // It makes every weight a full one, and costs a row more.
  static bool pays(const Matrix& weights) {
    return weights.rows() >= 4 && weights.columns() >= 8 && limbs_of_widest(weights) == kLimbs;
  }

  FRESHET_LANES explicit PairedRows(const Matrix& weights)
      : pairs_(ceil_div(weights.columns(), 2)), factors_(2 * pairs_) {
    for (std::size_t r = 0; r < weights.rows(); ++r) {
      Coefficients row(weights.row(r).begin(), weights.row(r).end());
      row.resize(2 * pairs_);
      ProductSum products;
      for (std::size_t j = 0; j < pairs_; ++j) products.add(row[j], row[j + pairs_]);
      minus_weight_products_.push_back(Tile::splat_of(-products.reduce()));
      for (std::size_t j = 0; j < row.size(); ++j) {
        for (unsigned i = 0; i < kLimbs; ++i) partners_.push_back(limb_of(row[(j + pairs_) % row.size()], i));
      }
    }
  }

  FRESHET_LANES void take(const Tile* tiles) {
    tiles_ = tiles;
    word_products_ = {};
    word_products_.add_products(tiles, tiles + pairs_, pairs_);
  }

  FRESHET_LANES Quads row(std::size_t r) {
    const Limb* partner = &partners_[r * factors_.size() * kLimbs];
    const Tile* tile = tiles_;
    for (Tile& factor : factors_) {
      FRESHET_UNROLL
      for (unsigned i = 0; i < kLimbs; ++i) factor.limb[i] = tile->limb[i] + splat_limb(partner[i]);
      partner += kLimbs;
      ++tile;
    }
    TileSum sum;
    sum.add_products(factors_.data(), &factors_[pairs_], pairs_);
    sum.add(minus_weight_products_[r]);
    sum.subtract(word_products_);
    return sum.reduce(kLimbs);
  }

 private:
  TileSum word_products_;
  std::size_t pairs_;
  std::vector<Tile> factors_;
  std::vector<Limb> partners_;  // [row][input][limb]: the weight of the other input of the pair.
  std::vector<Tile> minus_weight_products_;
  const Tile* tiles_ = nullptr;
};

template <class Rows>
FRESHET_LANES Combined combine_by(std::span<const WordView> inputs, const Matrix& weights,
                                  std::span<const MutableBytes> outputs) {
  const std::size_t words = inputs.front().size();
  Rows rows(weights);
  std::vector<Tile> tiles(inputs.size() + 1);  // The last stays zero, to pair with an odd one.
  std::vector<bool> fitted(outputs.size(), true);
  Lanes tops{};
  for (std::size_t word = 0; word < words; word += kLanes) {
    for (std::size_t j = 0; j < inputs.size(); ++j) tops |= load_tile(inputs[j], word, tiles[j]);
    rows.take(tiles.data());
    for (std::size_t r = 0; r < outputs.size(); ++r) {
      if (!store_tile(rows.row(r), outputs[r], word, words)) fitted[r] = false;
    }
  }
  return {std::move(fitted), !any(tops >> 60)};
}

// One row of weights below 2^128, as in the batch check. No other row shares the limbs of an input, so they
// go straight into products whose sums stay in registers.
class Fold {
 public:
  static bool fits(const Matrix& weights) {
    return weights.rows() == 1 && weights.columns() <= kTermsPerLimbSum &&
           limbs_of_widest(weights) == kWeightLimbs;
  }

  FRESHET_LANES Fold(std::span<const WordView> inputs, std::span<const Scalar> weights) {
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      if (weights[j] == Scalar::from_u64(1)) {
        unweighted_.push_back(inputs[j]);
        continue;
      }
      Term& term = (inputs[j].stride() == kSourceWordBytes ? sources_ : coded_).emplace_back();
      term.words = inputs[j].data();
      for (unsigned i = 0; i < kWeightLimbs; ++i) term.weight[i] = splat(limb_of(weights[j], i));
    }
  }

  FRESHET_LANES Combined run(MutableBytes output, std::size_t words) const {
    Lanes tops{};
    bool has_fitted = true;
    for (std::size_t word = 0; word < words; word += kLanes) {
      Columns columns = {};
      add_tiles<kSourceWordBytes>(columns, sources_, word, words, tops);
      add_tiles<kCodedWordBytes>(columns, coded_, word, words, tops);
      TileSum sum;
      sum.add_columns(columns);
      for (const WordView& input : unweighted_) {
        Tile tile;
        tops |= load_tile(input, word, tile);
        sum.add(tile);
      }
      has_fitted &= store_tile(sum.reduce(kWeightLimbs), output, word, words);
    }
    return {{has_fitted}, !any(tops >> 60)};
  }

 private:
  static constexpr unsigned kWeightLimbs = (128 + kLimbBits - 1) / kLimbBits;

  // An input adds kWeightLimbs products to a column: each below 2^56 with 28-bit limbs, so 160 of them fit.
  using Columns = LimbSum[kLimbs + kWeightLimbs - 1];

  struct alignas(sizeof(Lanes)) Term {
    Lanes weight[kWeightLimbs];
    const std::uint8_t* words;
  };

  template <std::size_t kStride>
  FRESHET_LANES_INLINE static void add_tile(Columns& columns, const Term& term, const std::uint8_t* bytes,
                                            Lanes& tops) {
    constexpr unsigned kWordBits = 8 * kStride;
    const Quads value = load_strided(bytes, kStride);
    if (kStride == kCodedWordBytes) tops |= value.quad[3];
    FRESHET_UNROLL
    for (unsigned i = 0; i < kLimbs; ++i) {
      const Lanes limb = bits_of(value, i * kLimbBits, std::min(limb_width(i), kWordBits - i * kLimbBits));
      FRESHET_UNROLL
      for (unsigned k = 0; k < kWeightLimbs; ++k) columns[i + k].add_in_turn(limb, term.weight[k]);
    }
  }

  template <std::size_t kStride>
  FRESHET_LANES_INLINE static void add_tiles(Columns& columns, std::span<const Term> terms, std::size_t word,
                                             std::size_t words, Lanes& tops) {
    if (is_last_tile(word, words)) [[unlikely]] {
      for (const Term& term : terms) {
        std::uint8_t padded[kTileBytes] = {};
        std::copy_n(term.words + word * kStride, (words - word) * kStride, padded);
        add_tile<kStride>(columns, term, padded, tops);
      }
      return;
    }
    for (const Term& term : terms) {
      prefetch_after(term.words + word * kStride, term.words + words * kStride);
      add_tile<kStride>(columns, term, term.words + word * kStride, tops);
    }
  }

  std::vector<Term> sources_;
  std::vector<Term> coded_;
  std::vector<WordView> unweighted_;  // Such as the sum so far.
};

FRESHET_LANES Scalar dot_product(const WordView& a, const WordView& b) {
  Tile tiles[2][kTermsPerLimbSum];
  TileSum sum;
  for (std::size_t word = 0; word < a.size();) {
    std::size_t count = 0;
    for (; count < kTermsPerLimbSum && word < a.size(); ++count, word += kLanes) {
      load_tile(a, word, tiles[0][count]);
      load_tile(b, word, tiles[1][count]);
    }
    sum.add_products(tiles[0], tiles[1], count);
    sum.carry();
  }
  Scalar parts[kLanes];
  store_strided(sum.reduce(kLimbs), parts, sizeof(Scalar));
  Scalar total{};
  for (const Scalar& part : parts) total = total + part;
  return total;
}

}  // namespace
}  // namespace freshet::FRESHET_LANES_NAMESPACE

namespace freshet {

template <Isa kIsa>
Combined CombineKernels<kIsa>::combine(std::span<const WordView> inputs, const Matrix& weights,
                                       std::span<const MutableBytes> outputs) {
  using namespace FRESHET_LANES_NAMESPACE;
  if (Fold::fits(weights)) return Fold(inputs, weights.row(0)).run(outputs.front(), inputs.front().size());
  return PairedRows::pays(weights) ? combine_by<PairedRows>(inputs, weights, outputs)
                                   : combine_by<PlainRows>(inputs, weights, outputs);
}

template <Isa kIsa>
Scalar CombineKernels<kIsa>::dot_product(const WordView& a, const WordView& b) {
  return FRESHET_LANES_NAMESPACE::dot_product(a, b);
}

template struct CombineKernels<FRESHET_LANES_NAMESPACE::kIsa>;

}  // namespace freshet
