#pragma once

#include <optional>

#include "core/backend/backend.hpp"
#include "core/util/random.hpp"

struct evp_pkey_st;

namespace freshet::crypt {

inline constexpr std::size_t kMinModulusBits = 2048;

// A public key, or a pair, of kMinModulusBits to kMaxModulusBits.
class RsaKey {
 public:
  // `bits` is a multiple of 16. The key is as secret as the generator's seed.
  static RsaKey generate(ExtendedBackend& backend, std::size_t bits, Rng& rng);

  // Empty if FIPS 186-5 (A.1.1, A.1.3) forbids the pair: the primes are close, or the private exponent small.
  static std::optional<RsaKey> from_primes(ByteView p_bytes, ByteView q_bytes);

  // PEM or DER, in any of OpenSSL's structures. Throws InvalidData, which calls the key `name`.
  static RsaKey parse(ByteView encoded, std::string_view name);

  [[nodiscard]] bool is_private() const;
  [[nodiscard]] RsaPublicKey public_key() const;
  [[nodiscard]] Digest fingerprint() const;  // SHA-256 of the SubjectPublicKeyInfo in DER.
  [[nodiscard]] Bytes public_pem() const;    // SubjectPublicKeyInfo.

  // These three need the private key, and are OpenSSL's.
  [[nodiscard]] Bytes private_pem() const;   // PKCS #8, unencrypted.
  [[nodiscard]] bool is_valid_pair() const;  // As `openssl pkey -check` judges.
  [[nodiscard]] std::optional<Bytes> decrypt_oaep(ByteView ciphertext) const;  // SHA-256, empty label.

 private:
  explicit RsaKey(evp_pkey_st* key);

  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace freshet::crypt
