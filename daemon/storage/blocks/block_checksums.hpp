#pragma once

#include <atomic>
#include <vector>

#include "core/cipher/record_cipher.hpp"
#include "core/util/random.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::storage {

// Recognises blocks that are known to match their digests, several times faster than taking the digest again.
// A checksum is 64 bits of a GMAC whose key, like the checksums, never leaves this process. Thread-safe.
class BlockChecksums {
 public:
  explicit BlockChecksums(std::uint64_t blocks) : checksums_(blocks) {}

  void remember(BlockIndex block, ByteView bytes) { checksums_.at(raw(block)) = checksum(bytes); }

  [[nodiscard]] bool recognises(BlockIndex block, ByteView bytes) const {
    const std::uint64_t known = checksums_.at(raw(block));
    return known != kUnknown && known == checksum(bytes);
  }

 private:
  static constexpr std::uint64_t kUnknown = 0;

  [[nodiscard]] std::uint64_t checksum(ByteView bytes) const {
    RecordTag tag{};
    gcm_seal(key_, {}, bytes, {}, tag);
    return load_le<std::uint64_t>(tag.data());
  }

  RecordKey key_ = secure_random<sizeof(RecordKey)>();
  std::vector<std::atomic<std::uint64_t>> checksums_;
};

}  // namespace freshet::storage
