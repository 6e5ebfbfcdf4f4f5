// GHASH is computed as POLYVAL on byte-reversed blocks (RFC 8452, appendix A), which needs no shifts. No
// branch or address depends on the key or the data. Compiled once for each instruction set.
#include "core/cipher/gcm_vaes.hpp"

#include "core/cipher/block_vector.hpp"
#include "core/util/portability.hpp"

namespace freshet::FRESHET_VAES_NAMESPACE {
namespace {

constexpr std::size_t kRounds = 14;

// A group is hashed with one reduction, and is as much as sixteen registers can encrypt at once.
constexpr std::size_t kGroupVectors = 8;
constexpr std::size_t kGroupBytes = kGroupVectors * sizeof(Blocks);

// x^128 + x^127 + x^126 + x^121 + 1, without its first term.
FRESHET_VAES_INLINE __m128i modulus() { return _mm_set_epi32(static_cast<int>(0xc2000000), 0, 0, 1); }

// A power of the hash key in every lane, with the sum of its halves for Karatsuba's product.
struct Factor {
  Blocks value;
  Blocks halves;

  FRESHET_VAES_INLINE static Factor of(Blocks blocks) { return {blocks, blocks ^ halves_swapped(blocks)}; }
};

// A sum of carry-less products in each lane.
struct Products {
  Blocks low{};
  Blocks middle{};
  Blocks high{};

  FRESHET_VAES_INLINE void add(Blocks blocks, const Factor& factor) {
    low ^= low_product(blocks, factor.value);
    high ^= high_product(blocks, factor.value);
    middle ^= low_product(blocks ^ halves_swapped(blocks), factor.halves);
    settle(low);
    settle(high);
    settle(middle);
  }

  // Times x^-128, modulo the modulus.
  [[nodiscard]] FRESHET_VAES_INLINE Blocks reduce() const {
    return high ^ folded(middle ^ low ^ high ^ folded(low));
  }

  // Times x^-64.
  FRESHET_VAES_INLINE static Blocks folded(Blocks value) {
    const Blocks swapped = halves_swapped(value);
    return swapped ^ high_product(swapped, repeated(modulus()));
  }
};

FRESHET_VAES_INLINE Blocks multiply(Blocks blocks, const Factor& factor) {
  Products products;
  products.add(blocks, factor);
  return products.reduce();
}

// Horner's rule, with the last product left for the end. Between split and join, each lane takes the blocks
// that fall on it, so the loop moves nothing across lanes. At other times all lanes are equal.
class Ghash {
 public:
  FRESHET_VAES_INLINE explicit Ghash(Blocks hash_key) {
    const __m128i key = block_at(bytes_reversed(hash_key), 0);
    const __m128i overflow = _mm_shuffle_epi32(_mm_srai_epi32(key, 31), 0xff) & modulus();
    key_ =
        Factor::of(repeated(_mm_slli_epi64(key, 1) ^ _mm_slli_si128(_mm_srli_epi64(key, 63), 8) ^ overflow));
    Factor step = key_;
    for (std::size_t i = 1; i < kVectorBlocks; i *= 2) step = Factor::of(multiply(step.value, step));
    powers_[kGroupVectors - 1] = step;
    for (std::size_t i = kGroupVectors - 1; i > 0; --i)
      powers_[i - 1] = Factor::of(multiply(powers_[i].value, step));
  }

  [[nodiscard]] FRESHET_VAES_INLINE Blocks split() const {
    __m128i lanes[kVectorBlocks]{};
    lanes[kVectorBlocks - 1] = block_at(sum_, 0);
    return load_blocks(lanes);
  }

  FRESHET_VAES_INLINE void join(Blocks lanes) {
    sum_ = repeated(block_at(lanes, 0));
    for (std::size_t i = 1; i < kVectorBlocks; ++i) add_reversed(repeated(block_at(lanes, i)));
  }

  // One of the kGroupVectors products that take `lanes` past a group.
  FRESHET_VAES_INLINE void add_term(Products& products, Blocks lanes, const std::uint8_t* group,
                                    std::size_t term) const {
    products.add(term == 0 ? lanes : vector_of(group, term - 1), powers_[term]);
  }

  FRESHET_VAES_INLINE static Blocks end_group(const Products& products, const std::uint8_t* group) {
    return products.reduce() ^ vector_of(group, kGroupVectors - 1);
  }

  // Padded with zeros to whole blocks.
  FRESHET_VAES void add_bytes(ByteView bytes) {
    if (bytes.size() >= kGroupBytes) {
      Blocks lanes = split();
      for (; bytes.size() >= kGroupBytes; bytes = bytes.subspan(kGroupBytes)) {
        Products products;
        FRESHET_UNROLL
        for (std::size_t term = kGroupVectors; term > 0; --term)
          add_term(products, lanes, bytes.data(), term - 1);
        lanes = end_group(products, bytes.data());
      }
      join(lanes);
    }
    for (std::size_t at = 0; at < bytes.size(); at += kBlockBytes) {
      std::array<std::uint8_t, kBlockBytes> block{};
      std::memcpy(block.data(), &bytes[at], std::min(kBlockBytes, bytes.size() - at));
      add_reversed(bytes_reversed(repeated(load_block(block.data()))));
    }
  }

  FRESHET_VAES_INLINE Blocks finish(std::size_t header_bytes, std::size_t text_bytes) {
    add_reversed(repeated(_mm_set_epi64x(static_cast<std::int64_t>(8 * header_bytes),
                                         static_cast<std::int64_t>(8 * text_bytes))));
    return bytes_reversed(multiply(sum_, key_));
  }

 private:
  FRESHET_VAES_INLINE static Blocks vector_of(const std::uint8_t* group, std::size_t index) {
    return bytes_reversed(load_blocks(group + index * sizeof(Blocks)));
  }

  FRESHET_VAES_INLINE void add_reversed(Blocks block) { sum_ = multiply(sum_, key_) ^ block; }

  Factor key_;
  Factor powers_[kGroupVectors];  // Falling, in steps of kVectorBlocks.
  Blocks sum_{};
};

// AES-256 in counter mode.
class KeyStream {
 public:
  // FIPS 197, section 5.2. With four equal columns ShiftRows does nothing, so a last round is SubWord.
  FRESHET_VAES_INLINE KeyStream(const RecordKey& key, const RecordNonce& nonce) {
    __m128i older = load_block(key.data());
    __m128i newer = load_block(&key[kBlockBytes]);
    keys_[0] = repeated(older);
    keys_[1] = repeated(newer);
    for (std::size_t round = 2; round <= kRounds; ++round) {
      const bool rotates = round % 2 == 0;
      const __m128i last_word = _mm_shuffle_epi8(newer, _mm_set1_epi32(rotates ? 0x0c0f0e0d : 0x0f0e0d0c));
      older ^= _mm_slli_si128(older, 4);
      older ^= _mm_slli_si128(older, 8);
      older ^= _mm_aesenclast_si128(last_word, _mm_set1_epi32(rotates ? 1 << (round / 2 - 1) : 0));
      std::swap(older, newer);
      keys_[round] = repeated(newer);
    }
    std::array<std::uint8_t, kBlockBytes> first{};
    std::ranges::copy(nonce, first.begin());
    first.back() = 1;
    first_counter_ = repeated(load_block(first.data()));
    constexpr std::uint32_t kSteps[4][4] = {{1}, {2}, {3}, {4}};
    counters_ = add_words(bytes_reversed(first_counter_), load_blocks(kSteps));
  }

  [[nodiscard]] FRESHET_VAES_INLINE Blocks hash_key() const { return encrypted(Blocks{}); }
  [[nodiscard]] FRESHET_VAES_INLINE Blocks tag_mask() const { return encrypted(first_counter_); }

  // Encrypts one group. Meanwhile it takes `lanes` past the group at `hashed`, a product after each round, so
  // that both units of the core are busy. All is read before anything is written.
  template <bool kHashes>
  FRESHET_VAES_INLINE void crypt_group(const std::uint8_t* in, std::uint8_t* out, const Ghash& hash,
                                       const std::uint8_t* hashed, Blocks& lanes) {
    Blocks stream[kGroupVectors];
    FRESHET_UNROLL
    for (Blocks& blocks : stream) {
      blocks = bytes_reversed(counters_) ^ keys_[0];
      counters_ = add_words(counters_, repeated(_mm_cvtsi32_si128(kVectorBlocks)));
    }
    Products products;
    FRESHET_UNROLL
    for (std::size_t round = 1; round < kRounds; ++round) {
      FRESHET_UNROLL
      for (Blocks& blocks : stream) {
        blocks = aes_round(blocks, keys_[round]);
        settle(blocks);
      }
      if (kHashes && round <= kGroupVectors) hash.add_term(products, lanes, hashed, round - 1);
      if (kHashes && round == kGroupVectors + 1) lanes = Ghash::end_group(products, hashed);
    }
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kGroupVectors; ++i) {
      const std::size_t at = i * sizeof(Blocks);
      store_blocks(last_aes_round(stream[i], keys_[kRounds] ^ load_blocks(in + at)), out + at);
    }
  }

 private:
  [[nodiscard]] FRESHET_VAES_INLINE Blocks encrypted(Blocks blocks) const {
    blocks ^= keys_[0];
    for (std::size_t round = 1; round < kRounds; ++round) blocks = aes_round(blocks, keys_[round]);
    return last_aes_round(blocks, keys_[kRounds]);
  }

  Blocks keys_[kRounds + 1];
  Blocks first_counter_;
  Blocks counters_;  // The next ones, byte-reversed.
};

FRESHET_VAES RecordTag crypt_record(bool is_sealing, const RecordKey& key, const RecordNonce& nonce,
                                    ByteView header, ByteView in, std::uint8_t* out) {
  KeyStream stream(key, nonce);
  Ghash hash(stream.hash_key());
  hash.add_bytes(header);

  // In sealing, the hash runs one group behind.
  const std::uint8_t* ciphertext = is_sealing ? out : in.data();
  const std::size_t whole = in.size() / kGroupBytes * kGroupBytes;
  const std::size_t lag = is_sealing ? std::min(whole, kGroupBytes) : 0;
  Blocks lanes = hash.split();
  if (lag > 0) stream.crypt_group<false>(in.data(), out, hash, nullptr, lanes);
  for (std::size_t at = lag; at < whole; at += kGroupBytes)
    stream.crypt_group<true>(&in[at], out + at, hash, ciphertext + at - lag, lanes);
  hash.join(lanes);

  const ByteView unhashed(ciphertext + whole - lag, in.size() - whole + lag);
  if (!is_sealing) hash.add_bytes(unhashed);
  if (whole < in.size()) {
    std::array<std::uint8_t, kGroupBytes> rest{};
    std::ranges::copy(in.subspan(whole), rest.begin());
    stream.crypt_group<false>(rest.data(), rest.data(), hash, nullptr, lanes);
    std::copy_n(rest.begin(), in.size() - whole, out + whole);
  }
  if (is_sealing) hash.add_bytes(unhashed);
  return std::bit_cast<RecordTag>(block_at(hash.finish(header.size(), in.size()) ^ stream.tag_mask(), 0));
}

}  // namespace
}  // namespace freshet::FRESHET_VAES_NAMESPACE

namespace freshet::detail {

template <std::size_t kVectorBits>
RecordTag gcm_vaes(GcmDirection direction, const RecordKey& key, const RecordNonce& nonce, ByteView header,
                   ByteView in, std::uint8_t* out) {
  return FRESHET_VAES_NAMESPACE::crypt_record(direction == GcmDirection::kSeal, key, nonce, header, in, out);
}

template RecordTag gcm_vaes<8 * sizeof(FRESHET_VAES_NAMESPACE::Blocks)>(GcmDirection, const RecordKey&,
                                                                        const RecordNonce&, ByteView,
                                                                        ByteView, std::uint8_t*);

}  // namespace freshet::detail
