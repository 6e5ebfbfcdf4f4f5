// The last step of decoding RLE, LZ77 and LZW alike. Each thread of a warp brings one piece of the output,
// and the warp writes them all, 32 neighbouring bytes at a time, however unequal the pieces are.
#pragma once

#include "tools/research/compress/warp.cuh"

namespace freshet::compress {

// It starts where the thread before ends. Positions are in the chunk.
struct Piece {
  std::uint32_t match_start;  // Literals come before this.
  std::uint32_t end;
  std::uint32_t literal_shift;  // From a literal's position to its index, modulo 2^32.
  std::uint32_t distance;       // From 1 to match_start, if there is a match.
};

// The first thread whose piece ends after `at`, or the last.
__device__ inline std::uint32_t owner_of(std::uint32_t at, const Piece& piece) {
  std::uint32_t owner = 0;
  for (std::uint32_t step = warp::kThreads / 2; step > 0; step /= 2) {
    if (warp::value_of(owner + step - 1, piece.end) <= at) owner += step;
  }
  return owner;
}

// Each thread names an earlier one, or itself. Halves every such chain until it names the chain's start.
__device__ inline std::uint32_t start_of_chain(std::uint32_t source) {
  for (;;) {
    const std::uint32_t next = warp::value_of(source, source);
    if (!warp::any(next != source)) return source;
    source = next;
  }
}

// The caller has checked the pieces against the chunk's bounds. Returns where the last one ends.
template <class Literal>
__device__ std::uint32_t write_pieces(std::uint8_t* plain, std::uint32_t start, const Piece& piece,
                                      Literal literal) {
  const std::uint32_t end = warp::value_of(warp::kLast, piece.end);
  for (std::uint32_t row = start; row < end; row += warp::kThreads) {
    const std::uint32_t at = row + warp::thread();
    const std::uint32_t owner = owner_of(at, piece);
    const bool is_literal = at < warp::value_of(owner, piece.match_start);
    const std::uint32_t literal_index = at + warp::value_of(owner, piece.literal_shift);
    const std::uint32_t from = at - warp::value_of(owner, piece.distance);
    std::uint32_t byte = 0;
    std::uint32_t source = warp::thread();
    if (is_literal) {
      byte = literal(literal_index);
    } else if (at < end) {
      if (from < row) {
        byte = plain[from];
      } else {
        source = from - row;
      }
    }
    byte = warp::value_of(start_of_chain(source), byte);
    if (at < end) plain[at] = static_cast<std::uint8_t>(byte);
    __syncwarp();  // Later rows read this one.
  }
  return end;
}

}  // namespace freshet::compress
