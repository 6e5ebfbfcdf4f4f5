// The modes of SP 800-38A in which every block can be computed alone: ECB, CTR, and CBC decryption.
#pragma once

#include "tools/research/ciphers/aes.hpp"
#include "tools/research/ciphers/cipher.hpp"
#include "tools/research/ciphers/des.hpp"

namespace freshet::crypt {

// A block is one big-endian counter, and wraps around.
template <class Block>
FRESHET_HD Block counted_up(Block counter, std::uint64_t steps) {
  FRESHET_UNROLL
  for (int i = sizeof counter / sizeof counter.word[0] - 1; i >= 0; --i) {
    steps += swap_bytes(counter.word[i]);
    counter.word[i] = swap_bytes(static_cast<std::uint32_t>(steps));
    steps >>= 32;
  }
  return counter;
}

// A cipher at some place in its stream. Small enough to be a kernel's argument.
template <class BlockCipher>
class ParallelMode {
 public:
  using Block = typename BlockCipher::Block;

  explicit ParallelMode(const Cipher& cipher)
      : cipher_(cipher.key, cipher.kind.mode == Mode::kCtr ? Direction::kEncrypt : cipher.direction),
        mode_(cipher.kind.mode) {
    require(!cipher.is_serial(), "CBC encryption stays on the CPU");
    if (mode_ != Mode::kEcb) chain_ = load_le<Block>(cipher.iv.data());
  }

  [[nodiscard]] FRESHET_HD const RoundTable& table() const { return cipher_.table(); }

  // What becomes of input[index], where the input starts at this place.
  template <class Lookup>
  [[nodiscard]] FRESHET_HD Block output(const Lookup& lookup, const Block* input, unsigned index) const {
    const Block given = input[index];
    const Block result = cipher_.apply(lookup, mode_ == Mode::kCtr ? counted_up(chain_, index) : given);
    if (mode_ == Mode::kEcb) return result;
    if (mode_ == Mode::kCtr) return result ^ given;
    if (index == 0) return result ^ chain_;
    return result ^ input[index - 1];
  }

  // The input is not empty.
  void move_past(ByteView input) {
    if (mode_ == Mode::kCtr) chain_ = counted_up(chain_, input.size() / sizeof(Block));
    if (mode_ == Mode::kCbc) chain_ = load_le<Block>(input.last(sizeof(Block)).data());
  }

 private:
  BlockCipher cipher_;
  Block chain_{};  // The next counter, or the last block of ciphertext.
  Mode mode_;
};

}  // namespace freshet::crypt
