// AES-256-GCM on 256-bit vectors. OpenSSL 3.0 has none, and takes nearly twice as long.
#pragma once

#include "core/cipher/record_cipher.hpp"

namespace freshet::detail {

enum class GcmDirection { kOpen = 0, kSeal = 1 };

// For a CPU with VAES and VPCLMULQDQ. Writes as many bytes to `out` as `in` has, and returns the tag.
RecordTag gcm_vaes(GcmDirection direction, const RecordKey& key, const RecordNonce& nonce, ByteView header,
                   ByteView in, std::uint8_t* out);

}  // namespace freshet::detail
