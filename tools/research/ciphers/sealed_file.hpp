// A file sealed to a public key: RSA-OAEP for a secret, and AES-256-GCM in chunks. docs/ciphers.md has the
// format. Neither function commits its output.
#pragma once

#include "tools/research/ciphers/rsa_key.hpp"
#include "tools/research/common/streams.hpp"

namespace freshet::crypt {

// The file is as secret as the generator's seed, which must never be used again.
void seal(ExtendedBackend& backend, const RsaKey& recipient, Rng& rng, lab::InputStream& input,
          lab::OutputStream& output);

// The key is private. Writes only chunks that are authentic and in order. Throws InvalidData.
void unseal(ExtendedBackend& backend, const RsaKey& key, lab::InputStream& input, lab::OutputStream& output);

}  // namespace freshet::crypt
