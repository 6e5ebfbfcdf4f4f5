// GHASH is computed as POLYVAL on byte-reversed blocks (RFC 8452, appendix A), which needs no shifts. No
// branch or address depends on the key or the data.
#include "core/cipher/gcm_vaes.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include "core/util/portability.hpp"

#define FRESHET_VAES __attribute__((target("avx2,aes,pclmul,vaes,vpclmulqdq")))

namespace freshet::detail {
namespace {

constexpr int kRounds = 14;
constexpr std::size_t kBlockBytes = 16;

// A group is hashed with one reduction, and is as much as sixteen registers can encrypt at once.
constexpr std::size_t kGroupVectors = 8;
constexpr std::size_t kGroupBlocks = 2 * kGroupVectors;
constexpr std::size_t kGroupBytes = kGroupBlocks * kBlockBytes;

FRESHET_VAES inline __m128i load_block(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}

FRESHET_VAES inline __m256i load_pair(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

FRESHET_VAES inline __m128i reversal() { return _mm_set_epi64x(0x0001020304050607, 0x08090a0b0c0d0e0f); }
FRESHET_VAES inline __m128i reversed(__m128i block) { return _mm_shuffle_epi8(block, reversal()); }
FRESHET_VAES inline __m256i reversed(__m256i pair) {
  return _mm256_shuffle_epi8(pair, _mm256_broadcastsi128_si256(reversal()));
}

class Aes {
 public:
  // FIPS 197, section 5.2. With four equal columns ShiftRows does nothing, so a last round is SubWord.
  FRESHET_VAES explicit Aes(const RecordKey& key) {
    __m128i older = load_block(key.data());
    __m128i newer = load_block(&key[kBlockBytes]);
    keys_[0] = _mm256_broadcastsi128_si256(older);
    keys_[1] = _mm256_broadcastsi128_si256(newer);
    for (int round = 2; round <= kRounds; ++round) {
      const bool rotates = round % 2 == 0;
      const __m128i last_word = _mm_shuffle_epi8(newer, _mm_set1_epi32(rotates ? 0x0c0f0e0d : 0x0f0e0d0c));
      older ^= _mm_slli_si128(older, 4);
      older ^= _mm_slli_si128(older, 8);
      older ^= _mm_aesenclast_si128(last_word, _mm_set1_epi32(rotates ? 1 << (round / 2 - 1) : 0));
      std::swap(older, newer);
      keys_[round] = _mm256_broadcastsi128_si256(newer);
    }
  }

  template <std::size_t Count>
  FRESHET_VAES void encrypt(__m256i (&pairs)[Count]) const {
    FRESHET_UNROLL
    for (int round = 0; round <= kRounds; ++round) {
      FRESHET_UNROLL
      for (__m256i& pair : pairs) {
        if (round == 0) {
          pair ^= keys_[0];
        } else {
          pair = round < kRounds ? _mm256_aesenc_epi128(pair, keys_[round])
                                 : _mm256_aesenclast_epi128(pair, keys_[round]);
        }
      }
    }
  }

 private:
  __m256i keys_[kRounds + 1];
};

// Sums of carry-less products, two side by side.
struct Products {
  __m256i low{};
  __m256i middle{};
  __m256i high{};

  FRESHET_VAES void add(__m256i a, __m256i b) {
    low ^= _mm256_clmulepi64_epi128(a, b, 0x00);
    middle ^= _mm256_clmulepi64_epi128(a, b, 0x01) ^ _mm256_clmulepi64_epi128(a, b, 0x10);
    high ^= _mm256_clmulepi64_epi128(a, b, 0x11);
  }

  // Both together, times x^-128, modulo x^128 + x^127 + x^126 + x^121 + 1.
  [[nodiscard]] FRESHET_VAES __m128i reduce() const {
    return merged(high) ^ folded(merged(middle) ^ folded(merged(low)));
  }

  FRESHET_VAES static __m128i merged(__m256i pair) {
    return _mm256_castsi256_si128(pair) ^ _mm256_extracti128_si256(pair, 1);
  }

  // Times x^-64.
  FRESHET_VAES static __m128i folded(__m128i value) {
    return _mm_shuffle_epi32(value, 0x4e) ^ _mm_clmulepi64_si128(value, modulus(), 0x10);
  }

  FRESHET_VAES static __m128i modulus() { return _mm_set_epi32(static_cast<int>(0xc2000000), 0, 0, 1); }
};

class Ghash {
 public:
  FRESHET_VAES explicit Ghash(__m128i hash_key) {
    const __m128i key = reversed(hash_key);
    const __m128i overflow = _mm_shuffle_epi32(_mm_srai_epi32(key, 31), 0xff) & Products::modulus();
    const __m128i times_x = _mm_slli_epi64(key, 1) ^ _mm_slli_si128(_mm_srli_epi64(key, 63), 8) ^ overflow;
    powers_[kGroupBlocks - 1] = times_x;
    for (std::size_t i = kGroupBlocks - 1; i > 0; --i) powers_[i - 1] = multiply(powers_[i], times_x);
  }

  FRESHET_VAES void add_group(const std::uint8_t* blocks) {
    Products products;
    products.add(reversed(load_pair(blocks)) ^ _mm256_zextsi128_si256(sum_), load_pair(powers_));
    FRESHET_UNROLL
    for (std::size_t i = 2; i < kGroupBlocks; i += 2) {
      products.add(reversed(load_pair(blocks + i * kBlockBytes)), load_pair(&powers_[i]));
    }
    sum_ = products.reduce();
  }

  // Padded with zeros to whole blocks.
  FRESHET_VAES void add_bytes(ByteView bytes) {
    for (; bytes.size() >= kGroupBytes; bytes = bytes.subspan(kGroupBytes)) add_group(bytes.data());
    for (std::size_t at = 0; at < bytes.size(); at += kBlockBytes) {
      std::array<std::uint8_t, kBlockBytes> block{};
      std::memcpy(block.data(), &bytes[at], std::min(kBlockBytes, bytes.size() - at));
      add_reversed(reversed(load_block(block.data())));
    }
  }

  FRESHET_VAES __m128i finish(std::size_t header_bytes, std::size_t text_bytes) {
    add_reversed(_mm_set_epi64x(static_cast<std::int64_t>(8 * header_bytes),
                                static_cast<std::int64_t>(8 * text_bytes)));
    return reversed(sum_);
  }

 private:
  FRESHET_VAES static __m128i multiply(__m128i a, __m128i b) {
    Products products;
    products.add(_mm256_zextsi128_si256(a), _mm256_zextsi128_si256(b));
    return products.reduce();
  }

  FRESHET_VAES void add_reversed(__m128i block) { sum_ = multiply(sum_ ^ block, powers_[kGroupBlocks - 1]); }

  __m128i powers_[kGroupBlocks];  // Falling.
  __m128i sum_{};
};

// `counters` holds the next two counter blocks, byte-reversed.
FRESHET_VAES inline void crypt_group(const Aes& aes, __m256i& counters, const std::uint8_t* in,
                                     std::uint8_t* out) {
  __m256i stream[kGroupVectors];
  FRESHET_UNROLL
  for (__m256i& pair : stream) {
    pair = reversed(counters);
    counters = _mm256_add_epi32(counters, _mm256_set_epi32(0, 0, 0, 2, 0, 0, 0, 2));
  }
  aes.encrypt(stream);
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kGroupVectors; ++i) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out) + i, stream[i] ^ load_pair(in + 2 * i * kBlockBytes));
  }
}

FRESHET_VAES RecordTag crypt(GcmDirection direction, const RecordKey& key, const RecordNonce& nonce,
                             ByteView header, ByteView in, std::uint8_t* out) {
  const Aes aes(key);
  std::array<std::uint8_t, kBlockBytes> first_counter{};
  std::ranges::copy(nonce, first_counter.begin());
  first_counter.back() = 1;
  __m256i tag_mask_and_hash_key[1] = {_mm256_zextsi128_si256(load_block(first_counter.data()))};
  __m256i counters = _mm256_add_epi32(reversed(_mm256_broadcastsi128_si256(load_block(first_counter.data()))),
                                      _mm256_set_epi32(0, 0, 0, 2, 0, 0, 0, 1));
  aes.encrypt(tag_mask_and_hash_key);
  Ghash hash(_mm256_extracti128_si256(tag_mask_and_hash_key[0], 1));
  hash.add_bytes(header);

  // The hash runs one group behind, so that it waits for nothing and shares the core with the cipher.
  const std::uint8_t* ciphertext = direction == GcmDirection::kSeal ? out : in.data();
  const std::size_t whole = in.size() / kGroupBytes * kGroupBytes;
  for (std::size_t at = 0; at < whole; at += kGroupBytes) {
    crypt_group(aes, counters, &in[at], out + at);
    if (at > 0) hash.add_group(ciphertext + at - kGroupBytes);
  }
  if (whole > 0) hash.add_group(ciphertext + whole - kGroupBytes);

  std::array<std::uint8_t, kGroupBytes> rest{};
  std::ranges::copy(in.subspan(whole), rest.begin());
  crypt_group(aes, counters, rest.data(), rest.data());
  std::copy_n(rest.begin(), in.size() - whole, out + whole);
  hash.add_bytes({ciphertext + whole, in.size() - whole});
  return std::bit_cast<RecordTag>(hash.finish(header.size(), in.size()) ^
                                  _mm256_castsi256_si128(tag_mask_and_hash_key[0]));
}

}  // namespace

RecordTag gcm_vaes(GcmDirection direction, const RecordKey& key, const RecordNonce& nonce, ByteView header,
                   ByteView in, std::uint8_t* out) {
  return crypt(direction, key, nonce, header, in, out);
}

}  // namespace freshet::detail

#endif
