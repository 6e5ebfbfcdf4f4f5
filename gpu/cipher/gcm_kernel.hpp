#pragma once

#include "core/cipher/aes256.hpp"
#include "gpu/device/device_span.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// Keeps block counters and the text's length within 32 bits.
inline constexpr std::size_t kMaxRecordBytes = std::size_t{1} << 31;

struct GcmRecord {
  aes256::Key key;
  aes256::Block nonce;  // Twelve bytes; the kernel puts the counter in the last word.
  aes256::Block header;
  std::uint8_t* output;  // On the GPU or pinned, and aligned and padded as any Buffer is.
};

enum class GcmDirection { kSeal, kOpen };

struct GcmTask {
  GcmDirection direction;
  unsigned count;
  const DeviceSpan* inputs;
  const GcmRecord* records;
  bool* authentic;  // One for each record that is opened. Its output is written either way.
};

void launch_gcm(StreamHandle stream, const GcmTask& task);

}  // namespace freshet::gpu
