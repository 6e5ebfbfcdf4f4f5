// Public-key RSA operations with SHA-256 and MGF1-SHA-256 (RFC 8017). Integers are big-endian.
#pragma once

#include "core/util/bytes.hpp"

namespace freshet {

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

// The modulus is odd and has at most 4,096 bits.
struct ModExpJob {
  Bytes base;
  Bytes exponent;
  Bytes modulus;
};

}  // namespace freshet
