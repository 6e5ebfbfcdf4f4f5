// DES and triple DES (FIPS 46-3), for the host and for kernels. Both are broken, and here for study.
#pragma once

#include "core/util/bytes.hpp"
#include "tools/research/ciphers/des_tables.hpp"

namespace freshet::crypt {

class Des {
 public:
  struct alignas(8) Block {
    std::uint32_t word[2];

    friend FRESHET_HD Block operator^(const Block& a, const Block& b) {
      return {{a.word[0] ^ b.word[0], a.word[1] ^ b.word[1]}};
    }
  };

  // The key has 8 bytes, or 24 to encrypt, decrypt and encrypt. Parity bits are ignored.
  Des(ByteView key, Direction direction) : passes_(static_cast<int>(key.size() / sizeof(Block))) {
    for (int pass = 0; pass < passes_; ++pass) {
      const std::span keys = std::span(keys_).subspan(std::size_t{des::kRounds} * pass, des::kRounds);
      expand(__builtin_bswap64(load_le<std::uint64_t>(&key[sizeof(Block) * pass])), keys);
      if (pass == 1) std::reverse(keys.begin(), keys.end());
    }
    if (direction == Direction::kDecrypt) std::reverse(keys_, keys_ + std::size_t{des::kRounds} * passes_);
  }

  [[nodiscard]] FRESHET_HD const RoundTable& table() const { return table_; }

  // Between passes the final and initial permutations cancel.
  template <class Lookup>
  [[nodiscard]] FRESHET_HD Block apply(const Lookup& lookup, const Block& input) const {
    std::uint32_t left = swap_bytes(input.word[0]);
    std::uint32_t right = swap_bytes(input.word[1]);
    initial_permutation(left, right);
    FRESHET_NO_UNROLL
    for (int first = 0; first < des::kRounds * passes_; first += des::kRounds) {
      FRESHET_NO_UNROLL
      for (int round = first; round < first + des::kRounds; round += 2) {
        left ^= feistel(lookup, right, keys_[round]);
        right ^= feistel(lookup, left, keys_[round + 1]);
      }
      exchange(left, right, 0, ~0U);
    }
    final_permutation(left, right);
    return {{swap_bytes(left), swap_bytes(right)}};
  }

 private:
  // Six bits for each S-box, in the byte that byte_of() names.
  struct RoundKey {
    std::uint32_t even_boxes;
    std::uint32_t odd_boxes;
  };

  static constexpr RoundTable kTable = des::round_table();

  static FRESHET_HD int byte_of(int box) { return (4 - box / 2) % 4; }

  static void expand(std::uint64_t key, std::span<RoundKey> keys) {
    constexpr std::uint64_t kHalf = (1 << 28) - 1;
    std::uint64_t halves = des::pick_bits(key, 64, des::kPermutedChoice1);
    for (int round = 0; round < des::kRounds; ++round) {
      const int shift = des::kKeyShifts[round];
      const auto rotated = [&](std::uint64_t half) { return (half << shift | half >> (28 - shift)) & kHalf; };
      halves = rotated(halves >> 28) << 28 | rotated(halves & kHalf);
      const std::uint64_t chosen = des::pick_bits(halves, 56, des::kPermutedChoice2);
      for (int box = 0; box < des::kBoxes; ++box) {
        const auto bits = static_cast<std::uint32_t>(chosen >> (42 - 6 * box) & 0x3f);
        (box % 2 == 0 ? keys[round].even_boxes : keys[round].odd_boxes) |= bits << 8 * byte_of(box);
      }
    }
  }

  template <int Box, class Lookup>
  static FRESHET_HD std::uint32_t box(const Lookup& lookup, std::uint32_t inputs) {
    return lookup(inputs, byte_of(Box)) & des::kBoxBits<Box>;
  }

  // Box j reads the low six bits of `half` rotated left by 4j + 5, so two rotations are the whole expansion.
  template <class Lookup>
  static FRESHET_HD std::uint32_t feistel(const Lookup& lookup, std::uint32_t half, const RoundKey& key) {
    const std::uint32_t even = rotate_left(half, 5) ^ key.even_boxes;
    const std::uint32_t odd = rotate_left(half, 9) ^ key.odd_boxes;
    return box<0>(lookup, even) | box<1>(lookup, odd) | box<2>(lookup, even) | box<3>(lookup, odd) |
           box<4>(lookup, even) | box<5>(lookup, odd) | box<6>(lookup, even) | box<7>(lookup, odd);
  }

  // Swaps the bits of `low` under `mask` with those of `high` that lie `distance` higher.
  static FRESHET_HD void exchange(std::uint32_t& high, std::uint32_t& low, int distance, std::uint32_t mask) {
    const std::uint32_t difference = (high >> distance ^ low) & mask;
    low ^= difference;
    high ^= difference << distance;
  }

  // It transposes the block as an 8 x 8 matrix of bits, which takes five exchanges.
  static FRESHET_HD void initial_permutation(std::uint32_t& left, std::uint32_t& right) {
    exchange(left, right, 4, 0x0f0f0f0f);
    exchange(left, right, 16, 0x0000ffff);
    exchange(right, left, 2, 0x33333333);
    exchange(right, left, 8, 0x00ff00ff);
    exchange(left, right, 1, 0x55555555);
  }

  static FRESHET_HD void final_permutation(std::uint32_t& left, std::uint32_t& right) {
    exchange(left, right, 1, 0x55555555);
    exchange(right, left, 8, 0x00ff00ff);
    exchange(right, left, 2, 0x33333333);
    exchange(left, right, 16, 0x0000ffff);
    exchange(left, right, 4, 0x0f0f0f0f);
  }

  RoundKey keys_[3 * des::kRounds]{};
  RoundTable table_ = kTable;
  int passes_;
};

}  // namespace freshet::crypt
