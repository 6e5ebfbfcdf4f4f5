// The constants of DES (FIPS 46-3), which numbers bits from 1, the highest first.
#pragma once

#include <cstddef>

#include "tools/research/ciphers/lookup.hpp"

namespace freshet::crypt::des {

inline constexpr int kRounds = 16;
inline constexpr int kBoxes = 8;

// A row of each S-box is sixteen hexadecimal digits.
inline constexpr std::uint64_t kBoxRows[kBoxes][4] = {
    {0xe4d12fb83a6c5907, 0x0f74e2d1a6cb9538, 0x41e8d62bfc973a50, 0xfc8249175b3ea06d},
    {0xf18e6b34972dc05a, 0x3d47f28ec01a69b5, 0x0e7ba4d158c6932f, 0xd8a13f42b67c05e9},
    {0xa09e63f51dc7b428, 0xd709346a285ecbf1, 0xd6498f30b12c5ae7, 0x1ad069874fe3b52c},
    {0x7de3069a1285bc4f, 0xd8b56f03472c1ae9, 0xa690cb7df13e5284, 0x3f06a1d8945bc72e},
    {0x2c417ab6853fd0e9, 0xeb2c47d150fa3986, 0x421bad78f9c5630e, 0xb8c71e2d6f09a453},
    {0xc1af92680d34e75b, 0xaf427c9561de0b38, 0x9ef528c3704a1db6, 0x432c95fabe17608d},
    {0x4b2ef08d3c975a61, 0xd0b7491ae35c2f86, 0x14bdc37eaf680592, 0x6bd814a7950fe23c},
    {0xd2846fb1a93e50c7, 0x1fd8a374c56b0e92, 0x7b419ce206adf358, 0x21e74a8dfc90356b}};

inline constexpr std::uint8_t kPermutation[] = {16, 7, 20, 21, 29, 12, 28, 17, 1,  15, 23,
                                                26, 5, 18, 31, 10, 2,  8,  24, 14, 32, 27,
                                                3,  9, 19, 13, 30, 6,  22, 11, 4,  25};

inline constexpr std::uint8_t kPermutedChoice1[] = {57, 49, 41, 33, 25, 17, 9,  1,  58, 50, 42, 34, 26, 18,
                                                    10, 2,  59, 51, 43, 35, 27, 19, 11, 3,  60, 52, 44, 36,
                                                    63, 55, 47, 39, 31, 23, 15, 7,  62, 54, 46, 38, 30, 22,
                                                    14, 6,  61, 53, 45, 37, 29, 21, 13, 5,  28, 20, 12, 4};

inline constexpr std::uint8_t kPermutedChoice2[] = {
    14, 17, 11, 24, 1,  5,  3,  28, 15, 6,  21, 10, 23, 19, 12, 4,  26, 8,  16, 7,  27, 20, 13, 2,
    41, 52, 31, 37, 47, 55, 30, 40, 51, 45, 33, 48, 44, 49, 39, 56, 34, 53, 46, 42, 50, 36, 29, 32};

inline constexpr std::uint8_t kKeyShifts[kRounds] = {1, 1, 2, 2, 2, 2, 2, 2, 1, 2, 2, 2, 2, 2, 2, 1};

template <std::size_t N>
constexpr std::uint64_t pick_bits(std::uint64_t value, int width, const std::uint8_t (&positions)[N]) {
  std::uint64_t picked = 0;
  for (const int position : positions) picked = picked << 1 | (value >> (width - position) & 1);
  return picked;
}

// Where the permutation puts an S-box's four bits.
constexpr std::uint32_t permuted(int box, std::uint64_t digit) {
  return static_cast<std::uint32_t>(pick_bits(digit << (28 - 4 * box), 32, kPermutation));
}

template <int Box>
inline constexpr std::uint32_t kBoxBits = permuted(Box, 0xf);

// The boxes' outputs do not overlap, so one entry holds all eight, permuted, for the low six bits of its
// index.
constexpr RoundTable round_table() {
  RoundTable table{};
  for (int index = 0; index < 256; ++index) {
    const int row = (index >> 4 & 2) | (index & 1);
    const int column = index >> 1 & 0xf;
    for (int box = 0; box < kBoxes; ++box) {
      table.entry[index] |= permuted(box, kBoxRows[box][row] >> (60 - 4 * column) & 0xf);
    }
  }
  return table;
}

}  // namespace freshet::crypt::des
