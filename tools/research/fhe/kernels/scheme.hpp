// The steps of Encrypt and Recrypt that are not plain products. Sums of products are formed on spectra, and
// come back as one convolution. Its coefficients stay below p: d has under 2^16 digits of 16 bits, so a
// product's are below 2^48, and no sum has more than 2^9 products.
#pragma once

#include "tools/research/fhe/kernels/block.hpp"
#include "tools/research/fhe/parameters.hpp"

namespace freshet::fhe {

// The spectrum of bit + 2 * the sum of baby * giant over the noise's terms.
struct SumNoise {
  using Shared = NoSharedMemory;

  struct Term {
    std::uint8_t baby;
    std::uint8_t giant;
  };

  Rows baby_steps;
  Rows giant_steps;
  Word* out;
  Word bit;
  unsigned count;
  Term terms[kMaxNoiseTerms];

  FRESHET_HD void run(Block block, Shared& /*shared*/) const {
    block.each_item([&](unsigned point) {
      Word sum = 0;
      for (unsigned i = 0; i < count; ++i) {
        const Term term = terms[i];
        sum = field::add(sum, field::multiply(baby_steps[term.baby][point], giant_steps[term.giant][point]));
      }
      out[point] = field::add(field::add(sum, sum), bit);
    });
  }
};

// Reads the digits of all y R^i mod d off one binary expansion of y / d. Multiplying by R moves the point.
// The bits after it are those of (y R^i mod d) / d, and the one before it is the parity of the quotient,
// which for odd d and even y R^i is that of the remainder.
struct ReadDigits {
  using Shared = NoSharedMemory;

  Rows residues;    // Each block's y.
  Rows expansions;  // With the point above their top word.
  unsigned ratio_bits;
  std::uint8_t* digits;

  FRESHET_HD void run(Block block, Shared& /*shared*/) const {
    block.each_item([&](unsigned element) {
      const unsigned lowest = expansions.words * kWordBits - element * ratio_bits - kFractionBits;
      const unsigned word = lowest / kWordBits;
      const Uint128 pair =
          Uint128{expansions.at(block.row, word + 1)} << kWordBits | expansions[block.row][word];
      const auto window = static_cast<unsigned>(pair >> lowest % kWordBits);
      const unsigned parity = element == 0 ? residues[block.row][0] % 2 : (window >> kFractionBits) % 2;
      digits[block.row * kBlockSize + element] =
          static_cast<std::uint8_t>(squashed_digit(window % (1U << kFractionBits), parity));
    });
  }
};

// For each block and column, the sum of hint a * hint b over the elements (a, b) whose digit has that
// column's bit: an encryption of that bit of the secret element's digit.
struct SelectDigits {
  struct Shared {
    std::uint8_t digits[kBlockSize];
  };

  Rows hints;
  const std::uint8_t* digits;
  Rows out;  // kColumns spectra for each block.

  FRESHET_HD void run(Block block, Shared& shared) const {
    block.each_thread([&](unsigned thread) {
      for (unsigned element = thread; element < kBlockSize; element += kBlockThreads) {
        shared.digits[element] = digits[block.row * kBlockSize + element];
      }
    });
    block.each_item([&](unsigned point) { run_point(block.row, point, shared); });
  }

  FRESHET_HD void run_point(unsigned row, unsigned point, const Shared& shared) const {
    const auto hint = [&](unsigned index) { return hints[row * kHintsPerBlock + index][point]; };
    Word totals[kColumns] = {};
    FRESHET_NO_UNROLL
    for (unsigned a = 0, element = 0; element < kBlockSize; ++a) {
      Uint128 partners[kColumns] = {};
      for (unsigned b = a + 1; b < kHintsPerBlock && element < kBlockSize; ++b, ++element) {
        const Word partner = hint(b);
        FRESHET_UNROLL
        for (unsigned column = 0; column < kColumns; ++column) {
          if ((shared.digits[element] >> column & 1U) != 0) partners[column] += partner;
        }
      }
      FRESHET_UNROLL
      for (unsigned column = 0; column < kColumns; ++column) {
        const Word sum = field::fold(low_half(partners[column]), high_half(partners[column]));
        totals[column] = field::add(totals[column], field::multiply(hint(a), sum));
      }
    }
    FRESHET_UNROLL
    for (unsigned column = 0; column < kColumns; ++column)
      out[row * kColumns + column][point] = totals[column];
  }
};

}  // namespace freshet::fhe
