#pragma once

#include <array>
#include <cstdint>

#include "core/util/bytes.hpp"

namespace freshet {

// Safe to call from any thread, any number of times.
void init_sodium();

// From the operating system.
void fill_secure_random(MutableBytes out);

template <std::size_t N>
std::array<std::uint8_t, N> secure_random() {
  std::array<std::uint8_t, N> bytes{};
  fill_secure_random(bytes);
  return bytes;
}

// The ChaCha20 key stream (zero nonce) of a key: repeatable from its seed, unpredictable without it.
class Rng {
 public:
  using Key = std::array<std::uint8_t, 32>;

  explicit Rng(const Key& key);
  explicit Rng(std::uint64_t test_seed);
  static Rng from_entropy() { return Rng(secure_random<32>()); }

  void fill(MutableBytes out);

  template <class Plain = std::uint64_t>
  Plain next() {
    Plain value{};
    fill({reinterpret_cast<std::uint8_t*>(&value), sizeof value});
    return value;
  }

  // In [0, bound), with a bias below bound / 2^64.
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }

  bool chance(double probability) { return static_cast<double>(next() >> 11) * 0x1p-53 < probability; }

  // At most `count` of the items, in random order.
  template <class Item>
  std::vector<Item> sample(std::vector<Item> items, std::size_t count) {
    count = std::min(count, items.size());
    for (std::size_t i = 0; i < count; ++i) std::swap(items[i], items[i + below(items.size() - i)]);
    items.resize(count);
    return items;
  }

  Bytes bytes(std::size_t count) {
    Bytes out(count);
    fill(out);
    return out;
  }

 private:
  Key key_{};
  std::uint64_t next_block_ = 0;
  std::array<std::uint8_t, 512> stream_{};
  std::size_t used_ = stream_.size();
};

}  // namespace freshet
