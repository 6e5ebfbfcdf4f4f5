// How a hash in Z_p* is cut up, for kernels and the host alike. With digits d[k][w] of the words,
//
//   h = product over w of P[w]^(2^(bits * w)),   where   P[w] = product over k of g[k]^d[k][w].
//
// A table of the powers of each generator g[k] makes every term one Montgomery product. The squarings are
// shared by all generators, and done once at the end. Digits have no sign, because an inverse is not cheap.
#pragma once

#include <cstdint>

#include "core/util/portability.hpp"

namespace freshet::modp {

struct Windows {
  unsigned bits;  // From 1 to 16.

  // A word has 253 bits.
  [[nodiscard]] FRESHET_HD unsigned count() const { return (253 + bits - 1) / bits; }
  // The powers 0 to 2^bits - 1 of one generator.
  [[nodiscard]] FRESHET_HD unsigned table_entries() const { return 1U << bits; }
};

// Reads one window's digit from words of `stride` bytes.
class DigitReader {
 public:
  FRESHET_HD DigitReader(Windows windows, unsigned window, unsigned stride)
      : word_bits_(8 * stride), first_(lesser(window * windows.bits, word_bits_)) {
    mask_ = (1U << lesser(windows.bits, word_bits_ - first_)) - 1;
  }

  // May read eight bytes past the word.
  [[nodiscard]] FRESHET_HD unsigned digit(const std::uint32_t* words, unsigned index) const {
    const unsigned at = index * word_bits_ + first_;
    const std::uint64_t pair = words[at / 32] | std::uint64_t{words[at / 32 + 1]} << 32;
    return static_cast<std::uint32_t>(pair >> (at % 32)) & mask_;
  }

 private:
  static FRESHET_HD unsigned lesser(unsigned a, unsigned b) { return a < b ? a : b; }

  unsigned word_bits_;
  unsigned first_;
  std::uint32_t mask_;
};

}  // namespace freshet::modp
