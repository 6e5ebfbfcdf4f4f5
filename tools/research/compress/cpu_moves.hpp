// Reads and copies that go a register at a time wherever there is room.
#pragma once

#include "core/util/bytes.hpp"

namespace freshet::compress {

inline constexpr std::size_t kStrideBytes = 16;

// Forwards, touching up to kStrideBytes more than `length` on both sides.
inline void copy_in_strides(std::uint8_t* to, const std::uint8_t* from, std::size_t length) {
  std::size_t at = 0;
  do {
    std::memmove(to + at, from + at, kStrideBytes);
    at += kStrideBytes;
  } while (at < length);
}

// `room` is how many bytes may be touched on both sides. The first `length` of them do not overlap.
inline void copy_within(std::size_t room, std::uint8_t* to, const std::uint8_t* from, std::size_t length) {
  if (length <= 4 * kStrideBytes && length + kStrideBytes <= room) {
    copy_in_strides(to, from, length);
  } else {
    std::memcpy(to, from, length);
  }
}

// At least 57 bits from bit `position` on, the first lowest. Past the end they are zero.
inline std::uint64_t peek_bits(ByteView bytes, std::size_t position) {
  const std::size_t at = position / 8;
  if (at + 8 <= bytes.size()) [[likely]] {
    return load_le<std::uint64_t>(&bytes[at]) >> position % 8;
  }
  std::uint64_t bits = 0;
  for (std::size_t i = at; i < bytes.size(); ++i) bits |= std::uint64_t{bytes[i]} << 8 * (i - at);
  return bits >> position % 8;
}

}  // namespace freshet::compress
