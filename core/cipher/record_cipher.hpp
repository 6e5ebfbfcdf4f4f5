// AES-256-GCM for the records of a data connection: OpenSSL's, or a wider kernel where the CPU has VAES.
#pragma once

#include "core/util/bytes.hpp"
#include "core/util/cpu_features.hpp"

namespace freshet {

inline constexpr std::size_t kRecordHeaderBytes = 16;
inline constexpr std::size_t kRecordTagBytes = 16;

using RecordKey = std::array<std::uint8_t, 32>;
using RecordNonce = std::array<std::uint8_t, 12>;
using RecordTag = std::array<std::uint8_t, kRecordTagBytes>;

// Everything that seals or opens one record. A key and nonce seal only once.
struct RecordSeal {
  RecordKey key;
  RecordNonce nonce;
  std::array<std::uint8_t, kRecordHeaderBytes> header;  // Authenticated, not encrypted.
};

// `sealed` is the ciphertext, as long as `plain`, and then the tag. An output starts where its input
// does, or does not overlap it.
void gcm_seal(const RecordKey& key, const RecordNonce& nonce, ByteView header, ByteView plain,
              MutableBytes sealed, Isa isa = best_isa());

// False when the tag is wrong; `plain` is then garbage.
[[nodiscard]] bool gcm_open(const RecordKey& key, const RecordNonce& nonce, ByteView header, ByteView sealed,
                            MutableBytes plain, Isa isa = best_isa());

}  // namespace freshet
