// Eight or sixteen compressions at once, with one lane's word in each element of a register. That has no
// chain of dependent instructions, which is what bounds SHA-NI. Compiled once for each instruction set.
#include <algorithm>
#include <cstring>
#include <utility>

#include <immintrin.h>

#include "core/digest/sha256_compress.hpp"
#include "core/digest/sha256_rows.hpp"

// Unlike the kernels over simd/lanes.hpp, this one needs no IFMA.
#ifdef FRESHET_LANES_AVX512
#define FRESHET_WORDS __attribute__((target("avx512f,avx512bw")))
#define FRESHET_WORD_LANES 16
#else
#define FRESHET_WORDS __attribute__((target("avx2")))
#define FRESHET_WORD_LANES 8
#endif
#define FRESHET_WORDS_INLINE FRESHET_WORDS inline __attribute__((always_inline))

namespace freshet::detail {
namespace {

constexpr std::size_t kWordLanes = FRESHET_WORD_LANES;
constexpr std::size_t kPieceWords = kPieceBytes / 4;
constexpr std::make_index_sequence<kWordLanes> kEachLane;
constexpr std::make_index_sequence<4 * kWordLanes> kEachByte;

using Words = std::uint32_t __attribute__((vector_size(4 * kWordLanes)));
using WordBytes = std::uint8_t __attribute__((vector_size(4 * kWordLanes)));
using Piece = std::uint32_t __attribute__((vector_size(kPieceBytes)));

FRESHET_WORDS_INLINE Words rotated(Words value, int bits) { return value >> bits | value << (32 - bits); }

// GCC does not find the single instruction by itself.
FRESHET_WORDS_INLINE Words majority(Words a, Words b, Words c) {
#ifdef FRESHET_LANES_AVX512
  return reinterpret_cast<Words>(_mm512_ternarylogic_epi32(
      reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b), reinterpret_cast<__m512i>(c), 0xe8));
#else
  return (a & b) | (c & (a | b));
#endif
}

template <std::size_t... I>
FRESHET_WORDS_INLINE Words byte_swapped(Words value, std::index_sequence<I...> /*each*/) {
  const auto bytes = reinterpret_cast<WordBytes>(value);
  return reinterpret_cast<Words>(__builtin_shufflevector(bytes, bytes, (I ^ 3)...));
}

// As many of the two as fill a register.
template <std::size_t... I>
FRESHET_WORDS_INLINE Words joined(const std::uint8_t* first, const std::uint8_t* second,
                                  std::index_sequence<I...> /*each*/) {
  Piece pieces[2];
  std::memcpy(&pieces[0], first, kPieceBytes);
  std::memcpy(&pieces[1], second, kPieceBytes);
  return __builtin_shufflevector(pieces[0], pieces[1], I...);
}

template <std::size_t kParity, std::size_t... I>
FRESHET_WORDS_INLINE Words every_other(Words a, Words b, std::index_sequence<I...> /*each*/) {
  return __builtin_shufflevector(a, b, (2 * I + kParity)...);
}

template <std::size_t kHalf, std::size_t... I>
FRESHET_WORDS_INLINE Words interleaved(Words a, Words b, std::index_sequence<I...> /*each*/) {
  return __builtin_shufflevector(a, b, (kHalf * kWordLanes / 2 + I / 2 + I % 2 * kWordLanes)...);
}

// Eight registers hold the pieces' words, numbered by lane and then by word. Parting the even from the odd
// rotates the bits of that number by one, so three rounds of it transpose them. Spare lanes repeat the last.
FRESHET_WORDS_INLINE void load_transposed(Pieces pieces, std::size_t first_lane, std::size_t last_lane,
                                          Words* out) {
  Words rows[kPieceWords];
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kPieceWords; ++i) {
    const std::size_t lane = first_lane + i * kWordLanes / kPieceWords;
    rows[i] = byte_swapped(
        joined(pieces[std::min(lane, last_lane)], pieces[std::min(lane + 1, last_lane)], kEachLane),
        kEachByte);
  }
  FRESHET_UNROLL
  for (int round = 0; round < 3; ++round) {
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kPieceWords / 2; ++i) {
      out[i] = every_other<0>(rows[2 * i], rows[2 * i + 1], kEachLane);
      out[i + 4] = every_other<1>(rows[2 * i], rows[2 * i + 1], kEachLane);
    }
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kPieceWords; ++i) rows[i] = out[i];
  }
}

// The reverse. It uses up `words`.
FRESHET_WORDS_INLINE void store_transposed(Words* words, std::uint8_t* out) {
  FRESHET_UNROLL
  for (int round = 0; round < 3; ++round) {
    Words rows[kPieceWords];
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kPieceWords / 2; ++i) {
      rows[2 * i] = interleaved<0>(words[i], words[i + 4], kEachLane);
      rows[2 * i + 1] = interleaved<1>(words[i], words[i + 4], kEachLane);
    }
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kPieceWords; ++i) words[i] = rows[i];
  }
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kPieceWords; ++i) {
    const Words row = byte_swapped(words[i], kEachByte);
    std::memcpy(out + i * sizeof row, &row, sizeof row);
  }
}

// Writes kWordLanes pieces.
FRESHET_WORDS void compress_lanes(const CompressionRow& row, std::size_t first_lane, std::uint8_t* out) {
  static constexpr sha256_core::RoundConstants kConstants = sha256_core::round_constants();
  // From memory, a constant is spread over the lanes by the load. A known one would take a vector unit.
  const std::uint32_t* constants = kConstants.word;
  asm("" : "+r"(constants));
  Words start[kPieceWords];
  Words block[2 * kPieceWords];
  load_transposed(row.chain, first_lane, row.lanes - 1, start);
  load_transposed(row.block_front, first_lane, row.lanes - 1, block);
  load_transposed(row.block_back, first_lane, row.lanes - 1, block + kPieceWords);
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
    const Words t1 = word + constants[round] + h + ((e & f) ^ (~e & g)) +
                     (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25));
    const Words t2 = majority(a, b, c) + (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22));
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
  store_transposed(next, out);
}

}  // namespace

template <std::size_t kLanes>
void compress_row_in_lanes(const CompressionRow& row, std::uint8_t* out) {
  const std::size_t whole = row.lanes / kLanes * kLanes;
  for (std::size_t lane = 0; lane < whole; lane += kLanes)
    compress_lanes(row, lane, out + lane * kPieceBytes);
  if (whole == row.lanes) return;
  out += whole * kPieceBytes;
  if (cpu_has_sha_ni()) {
    const auto rest = [whole](Pieces pieces) { return Pieces{pieces[whole], pieces.stride}; };
    return compress_row_sha_ni(
        {rest(row.chain), rest(row.block_front), rest(row.block_back), row.lanes - whole}, out);
  }
  std::uint8_t padded[kLanes * kPieceBytes];
  compress_lanes(row, whole, padded);
  std::copy_n(padded, (row.lanes - whole) * kPieceBytes, out);
}

template void compress_row_in_lanes<kWordLanes>(const CompressionRow& row, std::uint8_t* out);

}  // namespace freshet::detail
