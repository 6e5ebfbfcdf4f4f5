// The SHA-256 compression function (FIPS 180-4, section 6.2.2) on words, for the host and for kernels.
#pragma once

#include <cstdint>

#include "core/util/portability.hpp"

namespace freshet::sha256_core {

struct RoundConstants {
  std::uint32_t word[64];
};

struct State {
  std::uint32_t word[8];
};

FRESHET_HD constexpr RoundConstants round_constants() {
  return {{0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
           0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
           0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
           0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
           0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
           0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
           0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
           0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2}};
}

FRESHET_HD constexpr State initial_state() {
  return {{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

FRESHET_HD std::uint32_t rotate_right(std::uint32_t value, int bits) {
  return value >> bits | value << (32 - bits);
}

#ifdef __CUDACC__
// Not const, so that the compiler cannot know its value.
[[maybe_unused]] static __constant__ std::uint32_t opaque_one = 1;
#endif

// On the GPU, rotations and logic nearly fill the integer pipe. As a * 1 + b, a sum runs on the multiplier,
// which is otherwise idle.
FRESHET_HD std::uint32_t add(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  std::uint32_t sum;
  asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(opaque_one), "r"(b));
  return sum;
#else
  return a + b;
#endif
}

// `block` is used up as the rolling message schedule.
FRESHET_HD State compress(const State& chain, std::uint32_t (&block)[16]) {
  constexpr RoundConstants kRound = round_constants();
  State next = chain;
  auto& [a, b, c, d, e, f, g, h] = next.word;
  FRESHET_UNROLL
  for (int round = 0; round < 64; ++round) {
    std::uint32_t& word = block[round % 16];
    if (round >= 16) {
      const std::uint32_t early = block[(round + 1) % 16];
      const std::uint32_t late = block[(round + 14) % 16];
      const std::uint32_t early_sigma = rotate_right(early, 7) ^ rotate_right(early, 18) ^ (early >> 3);
      const std::uint32_t late_sigma = rotate_right(late, 17) ^ rotate_right(late, 19) ^ (late >> 10);
      word = add(add(add(word, block[(round + 9) % 16]), early_sigma), late_sigma);
    }
    const std::uint32_t e_sigma = rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25);
    const std::uint32_t a_sigma = rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22);
    const std::uint32_t choice = (e & f) ^ (~e & g);
    const std::uint32_t majority = (a & b) ^ (a & c) ^ (b & c);
    // One three-way sum stays on the integer pipe, which balances the two.
    const std::uint32_t t1 = add(add(word + kRound.word[round] + h, choice), e_sigma);
    h = g;
    g = f;
    f = e;
    e = add(d, t1);
    d = c;
    c = b;
    b = a;
    a = add(add(majority, a_sigma), t1);
  }
  FRESHET_UNROLL
  for (int i = 0; i < 8; ++i) next.word[i] = add(next.word[i], chain.word[i]);
  return next;
}

}  // namespace freshet::sha256_core
