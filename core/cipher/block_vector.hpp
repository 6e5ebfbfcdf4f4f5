// Two or four 16-byte blocks side by side, for a kernel that is compiled once for each instruction set.
#pragma once

#include <cstring>

#include <immintrin.h>

#ifdef FRESHET_LANES_AVX512
#define FRESHET_VAES_NAMESPACE vaes512
#define FRESHET_VAES __attribute__((target("avx512f,avx512bw,aes,pclmul,vaes,vpclmulqdq")))
#else
#define FRESHET_VAES_NAMESPACE vaes256
#define FRESHET_VAES __attribute__((target("avx2,aes,pclmul,vaes,vpclmulqdq")))
#endif
#define FRESHET_VAES_INLINE FRESHET_VAES inline __attribute__((always_inline))

namespace freshet::FRESHET_VAES_NAMESPACE {

#ifdef FRESHET_LANES_AVX512

using Blocks = __m512i;

// The plain forms of two of these start from an undefined vector, which GCC 12 warns of.
FRESHET_VAES_INLINE Blocks repeated(__m128i block) { return _mm512_maskz_broadcast_i32x4(0xffff, block); }
FRESHET_VAES_INLINE Blocks halves_swapped(Blocks a) {
  return _mm512_maskz_shuffle_epi32(0xffff, a, _MM_PERM_BADC);
}
FRESHET_VAES_INLINE Blocks shuffled(Blocks a, Blocks order) { return _mm512_shuffle_epi8(a, order); }
FRESHET_VAES_INLINE Blocks add_words(Blocks a, Blocks b) { return _mm512_add_epi32(a, b); }
FRESHET_VAES_INLINE Blocks aes_round(Blocks a, Blocks key) { return _mm512_aesenc_epi128(a, key); }
FRESHET_VAES_INLINE Blocks last_aes_round(Blocks a, Blocks key) { return _mm512_aesenclast_epi128(a, key); }
FRESHET_VAES_INLINE Blocks low_product(Blocks a, Blocks b) { return _mm512_clmulepi64_epi128(a, b, 0x00); }
FRESHET_VAES_INLINE Blocks high_product(Blocks a, Blocks b) { return _mm512_clmulepi64_epi128(a, b, 0x11); }

// With 32 registers nothing is spilled, and the compiler is left free to join two XORs into one instruction.
FRESHET_VAES_INLINE void settle(Blocks& /*value*/) {}

#else

using Blocks = __m256i;

FRESHET_VAES_INLINE Blocks repeated(__m128i block) { return _mm256_broadcastsi128_si256(block); }
FRESHET_VAES_INLINE Blocks halves_swapped(Blocks a) { return _mm256_shuffle_epi32(a, 0x4e); }
FRESHET_VAES_INLINE Blocks shuffled(Blocks a, Blocks order) { return _mm256_shuffle_epi8(a, order); }
FRESHET_VAES_INLINE Blocks add_words(Blocks a, Blocks b) { return _mm256_add_epi32(a, b); }
FRESHET_VAES_INLINE Blocks aes_round(Blocks a, Blocks key) { return _mm256_aesenc_epi128(a, key); }
FRESHET_VAES_INLINE Blocks last_aes_round(Blocks a, Blocks key) { return _mm256_aesenclast_epi128(a, key); }
FRESHET_VAES_INLINE Blocks low_product(Blocks a, Blocks b) { return _mm256_clmulepi64_epi128(a, b, 0x00); }
FRESHET_VAES_INLINE Blocks high_product(Blocks a, Blocks b) { return _mm256_clmulepi64_epi128(a, b, 0x11); }

// Makes the compiler have a sum in a register here. Or it forms all the terms first, and spills them.
FRESHET_VAES_INLINE void settle(Blocks& value) { asm volatile("" : "+x"(value)); }

#endif

inline constexpr std::size_t kBlockBytes = 16;
inline constexpr std::size_t kVectorBlocks = sizeof(Blocks) / kBlockBytes;

FRESHET_VAES_INLINE __m128i load_block(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}

FRESHET_VAES_INLINE Blocks load_blocks(const void* from) {
  Blocks blocks;
  std::memcpy(&blocks, from, sizeof blocks);
  return blocks;
}

FRESHET_VAES_INLINE void store_blocks(Blocks blocks, void* to) { std::memcpy(to, &blocks, sizeof blocks); }

FRESHET_VAES_INLINE __m128i block_at(Blocks blocks, std::size_t index) {
  __m128i each[kVectorBlocks];
  store_blocks(blocks, each);
  return each[index];
}

FRESHET_VAES_INLINE Blocks bytes_reversed(Blocks blocks) {
  return shuffled(blocks, repeated(_mm_set_epi64x(0x0001020304050607, 0x08090a0b0c0d0e0f)));
}

}  // namespace freshet::FRESHET_VAES_NAMESPACE
