// Turns sums of columns into numbers, with a thread for each word. A carry is found by looking back: word by
// word within a block, then block by block. Random data needs one step, and no data more than a few thousand.
#pragma once

#include "tools/research/fhe/kernels/transform.hpp"

namespace freshet::fhe {

// Sums whose carries have not moved yet: a convolution and two addends, each of which may be empty.
struct Sums {
  Rows convolution;  // As the way back leaves it.
  Word inverse_points = 0;
  Rows first;
  Rows second;
  unsigned terms = 1;  // So many successive rows of each addend.

  // Below 2^113: four coefficients below 2^64, at steps of 16 bits, and some words.
  [[nodiscard]] FRESHET_HD Uint128 column(unsigned row, unsigned word) const {
    Uint128 sum = 0;
    if (word < convolution.words / kDigitsPerWord) {
      FRESHET_UNROLL_ON_CARD
      for (unsigned digit = 0; digit < kDigitsPerWord; ++digit) {
        const unsigned at = (convolution.words - word * kDigitsPerWord - digit) & (convolution.words - 1);
        sum += Uint128{field::multiply(convolution[row][at], inverse_points)} << digit * kDigitBits;
      }
    }
    FRESHET_NO_UNROLL
    for (unsigned term = row; term < row + terms; ++term) {
      sum += Uint128{first.at(term, word)} + second.at(term, word);
    }
    return sum;
  }
};

enum class Carry : std::uint8_t { kNone, kOne, kPassedOn };

// Numbers in which each word may still lack a carry of one.
struct Unsettled {
  Rows partial;
  Carry* carries;  // Out of each word. kPassedOn stands for whatever enters that word's block.

  [[nodiscard]] FRESHET_HD Carry& carry_out(unsigned row, unsigned word) const {
    return carries[row * partial.stride + word];
  }

  [[nodiscard]] FRESHET_HD Word settled(unsigned row, unsigned word) const {
    Carry carry = Carry::kPassedOn;
    for (unsigned end = word; end != 0 && carry == Carry::kPassedOn;) {
      carry = carry_out(row, end - 1);
      end = (end - 1) / kBlockThreads * kBlockThreads;
    }
    return partial[row][word] + (carry == Carry::kOne ? 1 : 0);
  }
};

struct StartCarries {
  struct Shared {
    Word low[kBlockThreads];
    Word high_before[kBlockThreads + 1];
    Carry carry[kBlockThreads];
  };

  Sums sums;
  Unsettled out;

  FRESHET_HD void run(Block block, Shared& shared) const {
    const unsigned start = block.index * kBlockThreads;
    block.each_thread([&](unsigned thread) {
      const Uint128 column = sums.column(block.row, start + thread);
      shared.low[thread] = low_half(column);
      shared.high_before[thread + 1] = high_half(column);
      if (thread == 0) shared.high_before[0] = start == 0 ? 0 : high_half(sums.column(block.row, start - 1));
    });
    // A word that overflows here is left below 2^49, so it cannot also pass a carry on.
    block.each_thread([&](unsigned thread) {
      const Word word = shared.low[thread] + shared.high_before[thread];
      const Carry otherwise = word == ~Word{0} ? Carry::kPassedOn : Carry::kNone;
      shared.carry[thread] = word < shared.low[thread] ? Carry::kOne : otherwise;
      if (start + thread < out.partial.words) out.partial[block.row][start + thread] = word;
    });
    block.each_thread([&](unsigned thread) {
      if (start + thread >= out.partial.words) return;
      unsigned source = thread;
      while (source != 0 && shared.carry[source] == Carry::kPassedOn) --source;
      out.carry_out(block.row, start + thread) = shared.carry[source];
    });
  }
};

struct FinishCarries {
  using Shared = NoSharedMemory;

  Unsettled numbers;
  Rows out;

  FRESHET_HD void run(Block block, Shared& /*shared*/) const {
    block.each_item([&](unsigned word) {
      if (word < out.words) out[block.row][word] = numbers.settled(block.row, word);
    });
  }
};

// Takes a value below 2d to one below d. `trial` is the value plus the complement of d, so its top word
// is 1 just where d fits.
struct ChooseRemainder {
  using Shared = NoSharedMemory;

  Rows value;
  Unsettled trial;
  Rows out;
  Rows subtracted;  // One word: 0 or 1.

  FRESHET_HD void run(Block block, Shared& /*shared*/) const {
    block.each_item([&](unsigned word) {
      if (word >= out.words) return;
      const Word fits = trial.settled(block.row, trial.partial.words - 1);
      out[block.row][word] = fits != 0 ? trial.settled(block.row, word) : value[block.row][word];
      if (word == 0) subtracted[block.row][0] = fits;
    });
  }
};

}  // namespace freshet::fhe
