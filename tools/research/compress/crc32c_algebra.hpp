// Polynomials modulo Castagnoli's, with x^0 in the top bit. The remainder of words w_0 .. w_(n-1) is the sum
// of w_i * x^(32 (n - i)), so parts of a message can be summed apart and joined.
#pragma once

#include <cstdint>

#include "core/util/portability.hpp"

namespace freshet::compress {

inline constexpr std::uint32_t kCrcOne = 0x80000000;
inline constexpr std::uint32_t kCrcWordShift = 0x82f63b78;  // x^32.

FRESHET_HD constexpr std::uint32_t crc_multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (int bit = 31; bit >= 0; --bit) {
    product ^= b & (0 - (a >> bit & 1));
    b = b >> 1 ^ (kCrcWordShift & (0 - (b & 1)));
  }
  return product;
}

}  // namespace freshet::compress
