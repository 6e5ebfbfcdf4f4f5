// AES-256-GCM on 256-bit and 512-bit vectors. OpenSSL 3.0 has neither, and takes twice as long or more.
#pragma once

#include "core/cipher/record_cipher.hpp"

namespace freshet::detail {

enum class GcmDirection { kOpen = 0, kSeal = 1 };

// For a CPU with VAES and VPCLMULQDQ, and with AVX2 or AVX-512 as the width needs. Writes as many bytes to
// `out` as `in` has, and returns the tag.
template <std::size_t kVectorBits>
RecordTag gcm_vaes(GcmDirection direction, const RecordKey& key, const RecordNonce& nonce, ByteView header,
                   ByteView in, std::uint8_t* out);

}  // namespace freshet::detail
