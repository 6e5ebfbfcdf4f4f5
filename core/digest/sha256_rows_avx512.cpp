// Sixteen compressions at once, with one lane's word in each element of a register. That has no chain of
// dependent instructions, which is what bounds SHA-NI.
#include "core/digest/sha256_rows.hpp"

#ifdef __x86_64__

#include <cstring>

#include "core/digest/sha256_compress.hpp"

#define FRESHET_AVX512 __attribute__((target("avx512f")))
#define FRESHET_AVX512_INLINE FRESHET_AVX512 inline __attribute__((always_inline))

namespace freshet::detail {
namespace {

constexpr std::size_t kWideLanes = 16;
constexpr std::size_t kPieceWords = kPieceBytes / 4;

using Words = std::uint32_t __attribute__((vector_size(4 * kWideLanes)));
using Piece = std::uint32_t __attribute__((vector_size(kPieceBytes)));

FRESHET_AVX512_INLINE Words rotated(Words value, int bits) { return value >> bits | value << (32 - bits); }

FRESHET_AVX512_INLINE Words byte_swapped(Words value) {
  return (rotated(value, 8) & 0xff00ff00) | (rotated(value, 24) & 0x00ff00ff);
}

// Eight registers hold 128 words, numbered by lane and then by word. Parting the even from the odd rotates
// the bits of that number by one, so three rounds of it transpose them.
FRESHET_AVX512_INLINE void load_transposed(Pieces pieces, std::size_t first_lane, Words* out) {
  Words rows[kPieceWords];
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kPieceWords; ++i) {
    Piece low;
    Piece high;
    std::memcpy(&low, pieces[first_lane + 2 * i], kPieceBytes);
    std::memcpy(&high, pieces[first_lane + 2 * i + 1], kPieceBytes);
    rows[i] = byte_swapped(
        __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  }
  FRESHET_UNROLL
  for (int round = 0; round < 3; ++round) {
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kPieceWords / 2; ++i) {
      out[i] = __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20,
                                       22, 24, 26, 28, 30);
      out[i + 4] = __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 1, 3, 5, 7, 9, 11, 13, 15, 17, 19,
                                           21, 23, 25, 27, 29, 31);
    }
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kPieceWords; ++i) rows[i] = out[i];
  }
}

// The reverse. It uses up `words`.
FRESHET_AVX512_INLINE void store_transposed(Words* words, std::uint8_t* out) {
  FRESHET_UNROLL
  for (int round = 0; round < 3; ++round) {
    Words rows[kPieceWords];
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kPieceWords / 2; ++i) {
      rows[2 * i] = __builtin_shufflevector(words[i], words[i + 4], 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21,
                                            6, 22, 7, 23);
      rows[2 * i + 1] = __builtin_shufflevector(words[i], words[i + 4], 8, 24, 9, 25, 10, 26, 11, 27, 12, 28,
                                                13, 29, 14, 30, 15, 31);
    }
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kPieceWords; ++i) words[i] = rows[i];
  }
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kPieceWords; ++i) {
    const Words row = byte_swapped(words[i]);
    std::memcpy(out + i * sizeof row, &row, sizeof row);
  }
}

FRESHET_AVX512 void compress_sixteen(const CompressionRow& row, std::size_t first_lane, std::uint8_t* out) {
  constexpr sha256_core::RoundConstants kConstants = sha256_core::round_constants();
  Words start[kPieceWords];
  Words block[2 * kPieceWords];
  load_transposed(row.chain, first_lane, start);
  load_transposed(row.block_front, first_lane, block);
  load_transposed(row.block_back, first_lane, block + kPieceWords);
  auto [a, b, c, d, e, f, g, h] = start;
  FRESHET_UNROLL
  for (int round = 0; round < 64; ++round) {
    Words& word = block[round % 16];
    if (round >= 16) {
      const Words early = block[(round + 1) % 16];
      const Words late = block[(round + 14) % 16];
      word += block[(round + 9) % 16] + (rotated(early, 7) ^ rotated(early, 18) ^ early >> 3) +
              (rotated(late, 17) ^ rotated(late, 19) ^ late >> 10);
    }
    const Words t1 = word + kConstants.word[round] + h + ((e & f) ^ (~e & g)) +
                     (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25));
    const Words t2 = ((a & b) | (c & (a | b))) + (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22));
    h = g;
    g = f;
    f = e;
    e = d + t1;
    d = c;
    c = b;
    b = a;
    a = t1 + t2;
  }
  Words next[kPieceWords]{a, b, c, d, e, f, g, h};
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kPieceWords; ++i) next[i] += start[i];
  store_transposed(next, out + first_lane * kPieceBytes);
}

}  // namespace

void compress_row_avx512(const CompressionRow& row, std::uint8_t* out) {
  const std::size_t wide = row.lanes / kWideLanes * kWideLanes;
  for (std::size_t lane = 0; lane < wide; lane += kWideLanes) compress_sixteen(row, lane, out);
  if (wide == row.lanes) return;
  const auto rest = [wide](Pieces pieces) { return Pieces{pieces[wide], pieces.stride}; };
  compress_row_sha_ni({rest(row.chain), rest(row.block_front), rest(row.block_back), row.lanes - wide},
                      out + wide * kPieceBytes);
}

}  // namespace freshet::detail

#endif
