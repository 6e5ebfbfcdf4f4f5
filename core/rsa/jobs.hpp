// Public-key RSA operations with SHA-256 and MGF1-SHA-256 (RFC 8017). Integers are big-endian.
#pragma once

#include "core/util/bytes.hpp"

namespace freshet {

inline constexpr std::size_t kMaxModulusBits = 4096;
inline constexpr std::size_t kMaxPublicExponentBits = 64;  // Bounds the work that a stranger's key can cause.

// Both are odd and within those limits, and the exponent is not 1. Leading zero bytes do not count. Whether a
// modulus is long enough to trust is for the caller to judge.
struct RsaPublicKey {
  Bytes modulus;
  Bytes exponent;
};

// All of it may come from a stranger: a key or signature that is malformed just fails.
struct PssJob {
  RsaPublicKey key;
  Digest message_digest{};
  std::size_t salt_bytes = sizeof(Digest);
  Bytes signature;
};

// With an empty label.
struct OaepJob {
  RsaPublicKey key;
  Bytes message;
  Digest seed{};  // Secret, random, and used once.
};

// The modulus is odd and within kMaxModulusBits. Base and exponent have any length, and 0^0 is 1.
struct ModExpJob {
  Bytes base;
  Bytes exponent;
  Bytes modulus;
};

}  // namespace freshet
