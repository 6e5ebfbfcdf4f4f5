// AES-256 encryption (FIPS 197) by table, for the host and for kernels. Not constant-time.
//
// A word is a column, first byte lowest. `table(word, byte)` is the entry of round_table() that the given
// byte of `word` selects; the caller decides how that table lies in memory.
#pragma once

#include <cstdint>

#include "core/util/portability.hpp"

namespace freshet::aes256 {

inline constexpr int kRounds = 14;

struct alignas(16) Block {
  std::uint32_t word[4];

  friend FRESHET_HD Block operator^(Block a, const Block& b) {
    FRESHET_UNROLL
    for (int i = 0; i < 4; ++i) a.word[i] ^= b.word[i];
    return a;
  }
};

struct Key {
  Block half[2];
};

struct RoundKeys {
  Block round[kRounds + 1];
};

struct RoundTable {
  std::uint32_t entry[256];
};

// The S-box followed by MixColumns, for a byte in the first row: s becomes the column (2s, s, s, 3s).
constexpr RoundTable round_table() {
  const auto twice = [](std::uint32_t byte) { return byte << 1 ^ (byte >> 7) * 0x11b; };
  const auto column = [&](std::uint32_t inverse) {
    const std::uint32_t spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
    const std::uint32_t s = (spread ^ spread >> 8 ^ 0x63) & 0xff;
    return twice(s) | s << 8 | s << 16 | (twice(s) ^ s) << 24;
  };
  std::uint32_t power_of_three[256] = {1};  // 3 generates the field's 255 units.
  for (int i = 1; i < 256; ++i) power_of_three[i] = twice(power_of_three[i - 1]) ^ power_of_three[i - 1];
  RoundTable table{{column(0)}};
  for (int i = 0; i < 255; ++i) table.entry[power_of_three[i]] = column(power_of_three[255 - i]);
  return table;
}

FRESHET_HD std::uint32_t rotate_left(std::uint32_t word, int bits) {
  return word << bits | word >> (32 - bits);
}

// The S-box of the diagonal of `state` that ShiftRows brings to `column`.
template <class Table>
FRESHET_HD std::uint32_t substitute(const Table& table, const Block& state, int column) {
  const auto entry = [&](int row) { return table(state.word[(column + row) % 4], row); };
  return (entry(0) >> 8 & 0xff) | (entry(1) & 0xff00) | (entry(2) & 0xff0000) | (entry(3) << 8 & 0xff000000);
}

// The same, followed by MixColumns.
template <class Table>
FRESHET_HD std::uint32_t substitute_and_mix(const Table& table, const Block& state, int column) {
  const auto entry = [&](int row) { return table(state.word[(column + row) % 4], row); };
  return entry(0) ^ rotate_left(entry(1), 8) ^ rotate_left(entry(2), 16) ^ rotate_left(entry(3), 24);
}

template <class Table>
FRESHET_HD void expand_key(const Table& table, const Key& key, RoundKeys& keys) {
  Block older = keys.round[0] = key.half[0];
  Block newer = keys.round[1] = key.half[1];
  for (int round = 2; round <= kRounds; ++round) {
    const std::uint32_t last = newer.word[3];
    std::uint32_t word = substitute(table, {{last, last, last, last}}, 0);
    if (round % 2 == 0) word = rotate_left(word, 24) ^ 1U << (round / 2 - 1);
    Block next{};
    FRESHET_UNROLL
    for (int i = 0; i < 4; ++i) next.word[i] = word ^= older.word[i];
    older = newer;
    newer = keys.round[round] = next;
  }
}

// A kernel takes `Unrolled` rounds in each turn of its loop.
template <int Unrolled = 1, class Table>
FRESHET_HD Block encrypt(const Table& table, const RoundKeys& keys, const Block& plain) {
  Block state = plain ^ keys.round[0];
  Block next{};
#ifdef __CUDA_ARCH__
#pragma unroll Unrolled
#endif
  for (int round = 1; round < kRounds; ++round) {
    FRESHET_UNROLL
    for (int column = 0; column < 4; ++column) next.word[column] = substitute_and_mix(table, state, column);
    state = next ^ keys.round[round];
  }
  FRESHET_UNROLL
  for (int column = 0; column < 4; ++column) next.word[column] = substitute(table, state, column);
  return next ^ keys.round[kRounds];
}

}  // namespace freshet::aes256
