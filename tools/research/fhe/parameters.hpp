// The sizes of Gentry and Halevi's scheme (EUROCRYPT 2011). The letters are the paper's.
#pragma once

#include <algorithm>
#include <bit>

#include "core/util/portability.hpp"

namespace freshet::fhe {

inline constexpr unsigned kCoefficientBits = 380;  // t
inline constexpr unsigned kBlocks = 15;            // s
inline constexpr unsigned kBlockSize = 512;        // S
inline constexpr unsigned kHintsPerBlock = 46;     // C: an index is a pair of these.
inline constexpr unsigned kFractionBits = 5;       // Of y / d, before they are rounded to p = 4.
inline constexpr unsigned kColumns = 5;            // The rounded bits, and a units bit.
inline constexpr unsigned kGiantSteps = 16;
inline constexpr unsigned kMaxNoiseTerms = 64;

// The highest symmetric polynomial of a column that carries into a later one.
inline constexpr unsigned kHighestDegree = 8;
constexpr unsigned carry_degree(unsigned column) {
  return std::min(kHighestDegree, 1U << (kColumns - 1 - column));
}

// What one element adds to the five columns, from floor(32 y / d) and the parity of y.
FRESHET_HD unsigned squashed_digit(unsigned fraction, unsigned parity) {
  return (fraction + 1) / 2 ^ parity << (kColumns - 1);
}

// The whole scheme runs in milliseconds at this dimension. Only tests make such keys.
inline constexpr unsigned kTestDimension = 32;

struct Parameters {
  unsigned dimension;  // n

  [[nodiscard]] constexpr bool is_known() const {
    return dimension == 512 || dimension == 2048 || dimension == kTestDimension;
  }

  // log2 R
  [[nodiscard]] constexpr unsigned ratio_bits() const {
    return (dimension * kCoefficientBits - 1) / (kBlocks * (kBlockSize - 1)) + 1;
  }

  // How much of the binary expansion of y / d the digits of a block span.
  [[nodiscard]] constexpr unsigned expansion_bits() const {
    return (kBlockSize - 1) * ratio_bits() + kFractionBits;
  }

  // k
  [[nodiscard]] constexpr unsigned mean_noise_terms() const {
    return std::min(dimension / 4, 143 / static_cast<unsigned>(std::countr_zero(dimension) - 2) + 1);
  }

  [[nodiscard]] constexpr unsigned baby_steps() const { return dimension / kGiantSteps; }
};

static_assert(Parameters{512}.ratio_bits() == 26 && Parameters{2048}.ratio_bits() == 102);
static_assert(Parameters{512}.mean_noise_terms() == 21 && Parameters{2048}.mean_noise_terms() == 16);

}  // namespace freshet::fhe
