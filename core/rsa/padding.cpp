#include "core/rsa/padding.hpp"

#include "core/digest/sha256.hpp"

namespace freshet::rsa {
namespace {

constexpr std::size_t kDigestBytes = sizeof(Digest);
constexpr std::uint8_t kSeparator = 0x01;
constexpr std::uint8_t kPssTrailer = 0xbc;

// XORs MGF1(seed) into `bytes`. No modulus is long enough for the counter to need a second byte.
void apply_mask(MutableBytes bytes, ByteView seed) {
  std::array<std::uint8_t, 4> counter{};
  for (std::size_t at = 0; at < bytes.size(); at += kDigestBytes, ++counter.back()) {
    const Digest mask = sha256_of_parts({seed, counter});
    for (std::size_t i = 0; i < std::min(kDigestBytes, bytes.size() - at); ++i) bytes[at + i] ^= mask[i];
  }
}

}  // namespace

// The encoding is masked(zeros, 01, salt), hash, bc; it has one bit fewer than the modulus.
bool is_pss_encoding(Bytes encoded, std::size_t modulus_bits, const Digest& message_digest,
                     std::size_t salt_bytes) {
  const std::size_t bits_in_first_byte = (modulus_bits - 1) % 8;
  if (encoded.front() >> bits_in_first_byte != 0 || encoded.back() != kPssTrailer) return false;
  const MutableBytes body = MutableBytes(encoded).subspan(bits_in_first_byte == 0 ? 1 : 0);
  if (body.size() < kDigestBytes + 2 || body.size() - kDigestBytes - 2 < salt_bytes) return false;

  const MutableBytes block = body.first(body.size() - kDigestBytes - 1);
  const ByteView hash = body.subspan(block.size(), kDigestBytes);
  apply_mask(block, hash);
  encoded.front() &= static_cast<std::uint8_t>((1U << bits_in_first_byte) - 1);
  const std::size_t zeros = block.size() - salt_bytes - 1;
  if (!is_all_zero(block.first(zeros)) || block[zeros] != kSeparator) return false;

  constexpr std::array<std::uint8_t, 8> kPrefix{};
  return std::ranges::equal(hash, sha256_of_parts({kPrefix, message_digest, block.last(salt_bytes)}));
}

// The encoding is 00, masked(seed), masked(hash of the label, zeros, 01, message).
Bytes oaep_encoding(ByteView message, const Digest& seed, std::size_t modulus_bytes) {
  if (message.size() + 2 * kDigestBytes + 2 > modulus_bytes) {
    throw Error("the message is too long for this RSA key; shorten it, or use a larger key");
  }
  Bytes encoded(modulus_bytes);
  const MutableBytes masked_seed = MutableBytes(encoded).subspan(1, kDigestBytes);
  const MutableBytes block = MutableBytes(encoded).subspan(1 + kDigestBytes);
  std::ranges::copy(sha256({}), block.begin());
  block[block.size() - message.size() - 1] = kSeparator;
  std::ranges::copy(message, block.last(message.size()).begin());
  apply_mask(block, seed);
  std::ranges::copy(seed, masked_seed.begin());
  apply_mask(masked_seed, block);
  return encoded;
}

}  // namespace freshet::rsa
