// AES (FIPS 197) for every key size and both directions, from the rounds of core/cipher/aes256.hpp.
//
// Decryption is the equivalent inverse cipher (5.3.5). With columns 1 and 3 swapped, InvShiftRows moves bytes
// as ShiftRows does, so it runs the same rounds on another table.
#pragma once

#include "core/util/bytes.hpp"
#include "tools/research/ciphers/lookup.hpp"

namespace freshet::crypt {

class Aes {
 public:
  using Block = aes256::Block;

  // The key has 16, 24 or 32 bytes.
  Aes(ByteView key, Direction direction) : rounds_(static_cast<int>(key.size()) / 4 + 6) {
    expand(key);
    if (direction == Direction::kDecrypt) invert();
  }

  [[nodiscard]] FRESHET_HD const RoundTable& table() const { return table_; }

  template <class Lookup>
  [[nodiscard]] FRESHET_HD Block apply(const Lookup& lookup, const Block& input) const {
    Block state = oriented(input) ^ keys_.round[0];
    Block next{};
    FRESHET_NO_UNROLL
    for (int round = 1; round < rounds_; ++round) {
      FRESHET_UNROLL
      for (int i = 0; i < 4; ++i) next.word[i] = aes256::substitute_and_mix(lookup, state, i);
      state = next ^ keys_.round[round];
    }
    // The last round does not mix. An entry's bytes add up to the S-box's: 2 + 1 + 1 + 3 = 14 + 9 + 13 + 11
    // = 1.
    const auto unmixed = [&](std::uint32_t word, int byte) {
      std::uint32_t sum = lookup(word, byte);
      sum ^= rotate_left(sum, 16);
      return sum ^ rotate_left(sum, 8);
    };
    FRESHET_UNROLL
    for (int i = 0; i < 4; ++i) next.word[i] = aes256::substitute(unmixed, state, i);
    return oriented(next ^ keys_.round[rounds_]);
  }

 private:
  static constexpr RoundTable kForward = aes256::round_table();

  static std::uint32_t twice(std::uint32_t byte) { return byte << 1 ^ (byte >> 7) * 0x11b; }

  static std::uint32_t substitute_word(std::uint32_t word) {
    return aes256::substitute(PlainLookup{kForward}, {{word, word, word, word}}, 0);
  }

  // The inverse S-box followed by InvMixColumns: s becomes the column (14s, 9s, 13s, 11s).
  static RoundTable inverse_table() {
    RoundTable table{};
    for (std::uint32_t s = 0; s < 256; ++s) {
      const std::uint32_t s2 = twice(s);
      const std::uint32_t s4 = twice(s2);
      const std::uint32_t s8 = twice(s4);
      table.entry[substitute_word(s) & 0xff] =
          (s8 ^ s4 ^ s2) | (s8 ^ s) << 8 | (s8 ^ s4 ^ s) << 16 | (s8 ^ s2 ^ s) << 24;
    }
    return table;
  }

  [[nodiscard]] FRESHET_HD Block oriented(const Block& block) const {
    return inverse_ ? Block{{block.word[0], block.word[3], block.word[2], block.word[1]}} : block;
  }

  void expand(ByteView key) {
    const auto word = [&](int i) -> std::uint32_t& { return keys_.round[i / 4].word[i % 4]; };
    const int key_words = rounds_ - 6;
    std::memcpy(&keys_, key.data(), key.size());
    std::uint32_t round_constant = 1;
    for (int i = key_words; i < 4 * (rounds_ + 1); ++i) {
      std::uint32_t last = word(i - 1);
      if (i % key_words == 0) {
        last = rotate_left(substitute_word(last), 24) ^ round_constant;
        round_constant = twice(round_constant);
      } else if (key_words == 8 && i % 4 == 0) {
        last = substitute_word(last);
      }
      word(i) = word(i - key_words) ^ last;
    }
  }

  void invert() {
    inverse_ = true;
    table_ = inverse_table();
    const aes256::RoundKeys forward = keys_;
    for (int round = 0; round <= rounds_; ++round) {
      keys_.round[round] = oriented(forward.round[rounds_ - round]);
      if (round == 0 || round == rounds_) continue;
      for (std::uint32_t& word : keys_.round[round].word) {  // InvMixColumns alone: the two S-boxes cancel.
        const std::uint32_t s = substitute_word(word);
        word = aes256::substitute_and_mix(PlainLookup{table_}, {{s, s, s, s}}, 0);
      }
    }
  }

  aes256::RoundKeys keys_{};
  RoundTable table_ = kForward;
  int rounds_;
  bool inverse_ = false;
};

}  // namespace freshet::crypt
