// Finds a block at any offset of other data. It only points at candidates; the block's digest decides.
//
// With the block as n little-endian words w of 64 bits, it is the sum of (w_i xor w_i >> 32) * P^(n - i),
// modulo 2^64. Taking whole words makes it cheap to publish.
#pragma once

#include <optional>

#include "core/util/bytes.hpp"

namespace freshet::manifest {

class RollingChecksum {
 public:
  explicit RollingChecksum(std::size_t block_bytes);

  static std::uint64_t of(ByteView block);

  // The first offset of a block within `bytes` for which `is_match(checksum, offset)` holds.
  template <class IsMatch>
  [[nodiscard]] std::optional<std::size_t> find(ByteView bytes, IsMatch is_match) const {
    // A step moves by a word, so each residue of the offset has a sum of its own.
    std::array<std::uint64_t, kWordBytes> sums{};
    const std::size_t span = block_bytes_ / kWordBytes * kWordBytes;
    for (std::size_t offset = 0; offset + block_bytes_ <= bytes.size(); ++offset) {
      std::uint64_t& sum = sums[offset % kWordBytes];
      if (offset < kWordBytes) {
        sum = of(bytes.subspan(offset, block_bytes_));
      } else {
        const std::size_t last = offset - kWordBytes;
        sum = (sum - word_at(bytes, last) * first_weight_ + word_at(bytes, last + span)) * kBase;
      }
      if (is_match(sum, offset)) return offset;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
  static constexpr std::uint64_t kBase = 0x9e3779b97f4a7c15;  // P: 2^64 over the golden ratio, which is odd.

  // Products carry only upwards, so a change in a word's top bits would otherwise touch few of the sum's.
  static std::uint64_t word_at(ByteView bytes, std::size_t offset) {
    const auto word = load_le<std::uint64_t>(&bytes[offset]);
    return word ^ word >> 32;
  }

  std::size_t block_bytes_;
  std::uint64_t first_weight_ = 1;  // P^n.
};

}  // namespace freshet::manifest
