// Slow decoders that follow docs/compression.md and share no code with the real ones. They throw
// std::out_of_range at bad input.
#pragma once

#include <bit>
#include <utility>

#include "core/util/bytes.hpp"

namespace freshet::compress::reference {

inline void demand(bool holds) {
  if (!holds) throw std::out_of_range("malformed");
}

inline std::size_t bits_at(const Bytes& bytes, std::size_t position, std::size_t count) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < count; ++i, ++position) {
    value |= static_cast<std::size_t>(bytes.at(position / 8) >> position % 8 & 1) << i;
  }
  return value;
}

inline std::uint32_t crc32c(ByteView bytes) {
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 1) != 0 ? crc >> 1 ^ 0x82f63b78 : crc >> 1;
  }
  return ~crc;
}

inline Bytes decode_sequences(const Bytes& stored, std::size_t size, bool has_distances) {
  const std::size_t width = has_distances ? 3 : 1;
  const std::size_t sequences = bits_at(stored, 0, 16);
  const std::size_t long_lengths = bits_at(stored, 16, 16);
  demand(4 + width * sequences + 2 * long_lengths <= stored.size());
  std::size_t next_long = stored.size() - 2 * long_lengths;
  const std::size_t first_sequence = next_long - width * sequences;
  const auto length_at = [&](std::size_t position) {
    const std::size_t nibble = bits_at(stored, position, 4);
    return nibble < 15 ? nibble : 15 + bits_at(stored, 8 * std::exchange(next_long, next_long + 2), 16);
  };
  Bytes out;
  std::size_t literal = 4;
  for (std::size_t i = 0; i < sequences; ++i) {
    const std::size_t position = 8 * (first_sequence + width * i);
    for (std::size_t n = length_at(position); n > 0; --n) out.push_back(stored.at(literal++));
    const std::size_t distance = has_distances ? bits_at(stored, position + 8, 16) : 1;
    for (std::size_t n = length_at(position + 4) + (has_distances ? 4 : 3); n > 0; --n) {
      out.push_back(out.at(out.size() - distance));
    }
    demand(out.size() <= size);
  }
  demand(literal <= first_sequence && next_long == stored.size());
  while (literal < first_sequence) out.push_back(stored.at(literal++));
  demand(out.size() == size);
  return out;
}

inline Bytes decode_huffman(const Bytes& stored, std::size_t size) {
  std::vector<int> symbols(4096, -1);  // By a 1 and then the code.
  std::size_t code = 0;
  for (std::size_t length = 1; length < 16; ++length) {
    code *= 2;
    for (int symbol = 0; symbol < 256; ++symbol) {
      if (bits_at(stored, std::size_t{4} * symbol, 4) == length) symbols.at((1U << length) + code++) = symbol;
    }
  }
  demand(code == 1U << 15);
  Bytes out;
  std::size_t word = 48;
  for (std::size_t slice = 0; slice < 32; ++slice) {
    std::size_t position = 32 * word;
    while (out.size() < std::min(size, (slice + 1) * 4 * ceil_div(size, 128))) {
      std::size_t path = 1;
      while (symbols.at(path) < 0) path = 2 * path + bits_at(stored, position++, 1);
      out.push_back(static_cast<std::uint8_t>(symbols[path]));
    }
    word += bits_at(stored, 1024 + 16 * slice, 16);
    demand(ceil_div(position, 32) == word);
  }
  demand(4 * word == stored.size());
  return out;
}

// Welch's algorithm, with whole strings.
inline Bytes decode_lzw(const Bytes& stored, std::size_t size) {
  Bytes out;
  std::vector<std::string> strings;
  std::string previous;
  for (std::size_t position = 0, count = 0;; ++count) {
    const std::size_t number = count % 3840;
    const std::size_t width = std::bit_width(256 + number);
    if (position + width > 8 * stored.size()) break;
    const std::size_t code = bits_at(stored, std::exchange(position, position + width), width);
    if (number == 0) {
      strings.clear();
      for (int byte = 0; byte < 256; ++byte) strings.emplace_back(1, static_cast<char>(byte));
    } else {
      strings.push_back(previous + (code == strings.size() ? previous : strings.at(code)).front());
    }
    previous = strings.at(code);
    append(out, bytes_of(previous));
  }
  demand(out.size() == size);
  return out;
}

}  // namespace freshet::compress::reference
