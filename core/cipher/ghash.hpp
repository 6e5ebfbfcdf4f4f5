// GCM's field, GF(2)[x] / (x^128 + x^7 + x^2 + x + 1) (SP 800-38D, section 6.3), for the host and for
// kernels. Products come from the integer multiplier, so a key needs no table.
#pragma once

#include "core/cipher/aes256.hpp"

namespace freshet::ghash {

// Bit i of word j is the coefficient of x^(32j + i).
struct alignas(16) Element {
  std::uint32_t word[4];

  friend FRESHET_HD Element operator+(Element a, const Element& b) {
    FRESHET_UNROLL
    for (int i = 0; i < 4; ++i) a.word[i] ^= b.word[i];
    return a;
  }
};

// GCM puts the lowest coefficient in the highest bit of each byte.
FRESHET_HD std::uint32_t mirror_each_byte(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(__brev(word), 0, 0x0123);
#else
  word = (word & 0x55555555) << 1 | (word >> 1 & 0x55555555);
  word = (word & 0x33333333) << 2 | (word >> 2 & 0x33333333);
  return (word & 0x0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f);
#endif
}

FRESHET_HD Element to_element(const aes256::Block& block) {
  Element element{};
  FRESHET_UNROLL
  for (int i = 0; i < 4; ++i) element.word[i] = mirror_each_byte(block.word[i]);
  return element;
}

FRESHET_HD aes256::Block to_block(const Element& element) {
  aes256::Block block{};
  FRESHET_UNROLL
  for (int i = 0; i < 4; ++i) block.word[i] = mirror_each_byte(element.word[i]);
  return block;
}

// Takes every fourth bit of each factor at a time. A column of such an integer product sums at most 8 ones,
// so its carries end in the three unused bits above it.
FRESHET_HD std::uint64_t carryless_product(std::uint32_t a, std::uint32_t b) {
  constexpr std::uint32_t kComb = 0x11111111;
  constexpr std::uint64_t kWideComb = 0x1111111111111111;
  std::uint64_t product = 0;
  FRESHET_UNROLL
  for (int phase = 0; phase < 4; ++phase) {
    std::uint64_t columns = 0;
    FRESHET_UNROLL
    for (int i = 0; i < 4; ++i) columns ^= std::uint64_t{a & kComb << i} * (b & kComb << (phase + 4 - i) % 4);
    product |= columns & kWideComb << phase;
  }
  return product;
}

struct Halves {
  std::uint64_t low;
  std::uint64_t high;
};

// Of two words by two, after Karatsuba.
FRESHET_HD Halves carryless_product(const std::uint32_t* a, const std::uint32_t* b) {
  const std::uint64_t low = carryless_product(a[0], b[0]);
  const std::uint64_t high = carryless_product(a[1], b[1]);
  const std::uint64_t middle = carryless_product(a[0] ^ a[1], b[0] ^ b[1]) ^ low ^ high;
  return {low ^ middle << 32, high ^ middle >> 32};
}

// Adds limb * x^128 = limb * (x^7 + x^2 + x + 1), which is 71 bits long.
FRESHET_HD void fold(std::uint64_t limb, std::uint64_t& low, std::uint64_t& high) {
  low ^= limb ^ limb << 1 ^ limb << 2 ^ limb << 7;
  high ^= limb >> 63 ^ limb >> 62 ^ limb >> 57;
}

FRESHET_HD Element operator*(const Element& a, const Element& b) {
  const std::uint32_t a_sum[2] = {a.word[0] ^ a.word[2], a.word[1] ^ a.word[3]};
  const std::uint32_t b_sum[2] = {b.word[0] ^ b.word[2], b.word[1] ^ b.word[3]};
  Halves low = carryless_product(a.word, b.word);
  Halves high = carryless_product(a.word + 2, b.word + 2);
  const Halves cross = carryless_product(a_sum, b_sum);
  const std::uint64_t overlap = low.high ^ high.low;
  low.high = overlap ^ cross.low ^ low.low;
  high.low = overlap ^ cross.high ^ high.high;
  fold(high.high, low.high, high.low);
  fold(high.low, low.low, low.high);
  return {{static_cast<std::uint32_t>(low.low), static_cast<std::uint32_t>(low.low >> 32),
           static_cast<std::uint32_t>(low.high), static_cast<std::uint32_t>(low.high >> 32)}};
}

}  // namespace freshet::ghash
