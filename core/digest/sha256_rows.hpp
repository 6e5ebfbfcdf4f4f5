// Many independent SHA-256 compressions at once: one round of PARSHA-256's lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/util/cpu_features.hpp"

namespace freshet {

inline constexpr std::size_t kPieceBytes = 32;

// A piece of 32 big-endian bytes for each lane, `stride` bytes apart.
struct Pieces {
  const std::uint8_t* first;
  std::size_t stride;

  const std::uint8_t* operator[](std::size_t lane) const { return first + lane * stride; }
};

struct CompressionRow {
  Pieces chain;
  Pieces block_front;
  Pieces block_back;
  std::size_t lanes;
};

// Writes each lane's new chaining value to `out`, end to end. `out` overlaps no input.
using CompressRow = void (*)(const CompressionRow& row, std::uint8_t* out);

CompressRow pick_compress_row(Isa isa);

namespace detail {

void compress_row_sha_ni(const CompressionRow& row, std::uint8_t* out);

// With 8 lanes it needs AVX2, and with 16 AVX-512.
template <std::size_t kLanes>
void compress_row_in_lanes(const CompressionRow& row, std::uint8_t* out);

}  // namespace detail
}  // namespace freshet
