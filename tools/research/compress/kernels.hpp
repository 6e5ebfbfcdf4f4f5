// A batch of chunks on the GPU. A warp encodes or decodes a chunk; a block seals or checks its record.
#pragma once

#include "gpu/device/stream.hpp"
#include "tools/research/compress/format.hpp"

namespace freshet::compress {

// Holds a chunk's encoding, its encoder's scratch or its record.
inline constexpr std::uint32_t kSlotBytes = kChunkBytes + kEncoderSlack;

// What the host needs to know of a record that the GPU wrote.
struct Receipt {
  std::uint32_t checksum;
  std::uint32_t end;  // Within the batch's records.
};

struct EncodeTask {
  const std::uint8_t* plain;
  std::uint32_t plain_bytes;
  std::uint32_t chunks;
  std::uint32_t first_index;
  std::uint8_t* slots;          // One for each chunk.
  std::uint32_t* stored_bytes;  // Of each chunk.
  std::uint8_t* records;        // End to end. Until then, a slot of scratch for each chunk.
  Receipt* receipts;
};

// The host has checked these, as it does a Record.
struct RecordPlace {
  std::uint32_t offset;
  std::uint32_t plain_bytes;
  std::uint32_t stored_bytes;
};

struct DecodeTask {
  const std::uint8_t* records;
  const RecordPlace* places;
  std::uint32_t chunks;
  std::uint8_t* plain;  // Whole chunks.
  Verdict* verdicts;
};

void launch_encode(gpu::StreamHandle stream, Codec codec, const EncodeTask& task);
void launch_decode(gpu::StreamHandle stream, Codec codec, const DecodeTask& task);

}  // namespace freshet::compress
