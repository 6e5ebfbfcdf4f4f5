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
void compress_row_avx512(const CompressionRow& row, std::uint8_t* out);  // It needs SHA-NI too.

}  // namespace detail
}  // namespace freshet
