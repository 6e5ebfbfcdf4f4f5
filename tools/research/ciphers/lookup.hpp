// What AES and DES share. Each runs on one table of 256 words, and reads it as core/cipher/aes256.hpp does:
// `table(word, byte)` is the entry that the given byte of `word` selects. Neither is constant-time.
#pragma once

#include "core/cipher/aes256.hpp"

namespace freshet::crypt {

using aes256::rotate_left;
using aes256::RoundTable;

enum class Direction { kEncrypt, kDecrypt };

// For the host. Kernels have gpu::BankedTable.
struct PlainLookup {
  const RoundTable& table;

  FRESHET_HD std::uint32_t operator()(std::uint32_t word, int byte) const {
    return table.entry[word >> 8 * byte & 0xff];
  }
};

FRESHET_HD std::uint32_t swap_bytes(std::uint32_t word) {
  return (rotate_left(word, 8) & 0x00ff00ff) | (rotate_left(word, 24) & 0xff00ff00);
}

}  // namespace freshet::crypt
