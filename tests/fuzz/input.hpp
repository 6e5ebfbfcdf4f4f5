// Cuts one fuzz input into several values. Past its end come zeros and empty pieces.
#pragma once

#include "core/util/bytes.hpp"

namespace freshet::fuzz {

class Input {
 public:
  explicit Input(ByteView bytes) : rest_(bytes) {}

  [[nodiscard]] bool is_spent() const { return rest_.empty(); }
  std::uint8_t byte() { return rest_.empty() ? 0 : take(1).front(); }
  bool flag() { return byte() % 2 == 1; }
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(byte() % bound); }

  // Two bytes of length, then that many. It is a copy, so that reading past it is caught.
  Bytes piece() {
    const std::size_t low = byte();
    const ByteView bytes = take(low + std::size_t{byte()} * 256);
    return {bytes.begin(), bytes.end()};
  }

  std::vector<Bytes> pieces() {
    std::vector<Bytes> all;
    while (!is_spent()) all.push_back(piece());
    return all;
  }

 private:
  ByteView take(std::size_t most) {
    const ByteView taken = rest_.first(std::min(most, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  ByteView rest_;
};

// What Input reads back as the bytes of `start`, and then as these pieces.
inline Bytes with_pieces(Bytes start, const std::vector<Bytes>& pieces) {
  for (const Bytes& piece : pieces) {
    append(start,
           Bytes{static_cast<std::uint8_t>(piece.size()), static_cast<std::uint8_t>(piece.size() / 256)});
    append(start, piece);
  }
  return start;
}

}  // namespace freshet::fuzz
