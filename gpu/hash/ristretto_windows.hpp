// How a ristretto255 hash is cut up, for kernels and the host alike. With signed digits d[k][w] of the words,
//
//   h = sum over w of 2^(bits * w) * S[w],   where   S[w] = sum over k of d[k][w] * G[k].
//
// A table of the multiples of each generator G[k] makes every term one addition. The doublings are
// shared by all generators, and done once at the end.
#pragma once

#include <cstddef>

#include "core/group/edwards.hpp"
#include "core/group/fe32.hpp"

namespace freshet::gpu {

using GpuPoint = edwards::Point<Fe32>;
using GpuAddend = edwards::Addend<Fe32>;

// An addend with every coordinate halved. That scales all four terms of the addition alike, and spares it
// the doubling of z.
struct TableEntry {
  GpuAddend halved;

  static FRESHET_HD TableEntry from_affine(const Fe32& x, const Fe32& y) {
    const Fe32 half =
        Fe32::from_words(~std::uint64_t{8}, ~std::uint64_t{0}, ~std::uint64_t{0}, ~std::uint64_t{0} >> 2);
    const GpuAddend whole = GpuAddend::from_affine(x, y);
    return {{whole.y_plus_x * half, whole.y_minus_x * half, whole.xy2d * half}};
  }
};

struct Windows {
  // A word has 253 bits, and a signed top digit needs one more.
  static constexpr unsigned kWordBits = 254;

  unsigned bits;  // From 2 to 16.

  [[nodiscard]] FRESHET_HD unsigned count() const { return (kWordBits + bits - 1) / bits; }
  // The multiples 0 to 2^(bits - 1) of one generator.
  [[nodiscard]] FRESHET_HD unsigned table_entries() const { return (1U << (bits - 1)) + 1; }
};

// Reads one window's digit from words of `stride` bytes. Digits are Booth's: each borrows its own top bit
// and repays its lower neighbour's, so no carry runs between windows.
class DigitReader {
 public:
  FRESHET_HD DigitReader(Windows windows, unsigned window, unsigned stride)
      : bits_(windows.bits), word_bits_(8 * stride), below_(window == 0 ? 1 : 0) {
    const unsigned wanted_first = window * bits_ + below_ - 1;
    first_ = wanted_first < word_bits_ ? wanted_first : word_bits_;
    const unsigned wanted = bits_ + 1 - below_;
    mask_ = (1U << (wanted < word_bits_ - first_ ? wanted : word_bits_ - first_)) - 1;
  }

  // May read eight bytes past the word.
  [[nodiscard]] FRESHET_HD int digit(const std::uint32_t* words, unsigned index) const {
    const unsigned at = index * word_bits_ + first_;
    const std::uint64_t pair = words[at / 32] | std::uint64_t{words[at / 32 + 1]} << 32;
    const std::uint32_t field = (static_cast<std::uint32_t>(pair >> (at % 32)) & mask_) << below_;
    return static_cast<int>((field + 1) >> 1) - static_cast<int>(field >> bits_ << bits_);
  }

 private:
  unsigned bits_;
  unsigned word_bits_;
  unsigned below_;  // The lowest window has no neighbour, and shifts in a zero instead.
  unsigned first_;
  std::uint32_t mask_;
};

// factor * point, for a factor below 2^bits.
FRESHET_HD GpuPoint small_multiple(const GpuAddend& point, unsigned factor, unsigned bits) {
  GpuPoint multiple = GpuPoint::identity();
  FRESHET_NO_UNROLL
  for (unsigned bit = bits; bit-- > 0;) {
    multiple = edwards::twice(multiple);
    if ((factor >> bit & 1) != 0) multiple = edwards::add(multiple, point);
  }
  return multiple;
}

// Horner's rule over the window sums S[w], in whichever field suits the processor.
template <class Fe>
FRESHET_HD edwards::Point<Fe> join_windows(const edwards::Point<Fe>* sums, Windows windows) {
  edwards::Point<Fe> total = sums[windows.count() - 1];
  FRESHET_NO_UNROLL
  for (unsigned window = windows.count() - 1; window-- > 0;) {
    FRESHET_NO_UNROLL
    for (unsigned i = 0; i < windows.bits; ++i) total = edwards::twice(total);
    total = edwards::add(total, sums[window]);
  }
  return total;
}

}  // namespace freshet::gpu
