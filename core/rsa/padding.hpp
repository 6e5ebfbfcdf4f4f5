// The message encodings of RFC 8017, with SHA-256 and MGF1-SHA-256.
#pragma once

#include "core/util/bytes.hpp"

namespace freshet::rsa {

// EMSA-PSS-VERIFY (9.1.2). `encoded` is the signature's power, as long as the modulus.
bool is_pss_encoding(Bytes encoded, std::size_t modulus_bits, const Digest& message_digest,
                     std::size_t salt_bytes);

// EME-OAEP (7.1.1) with an empty label. Throws Error when the message does not fit.
Bytes oaep_encoding(ByteView message, const Digest& seed, std::size_t modulus_bytes);

}  // namespace freshet::rsa
