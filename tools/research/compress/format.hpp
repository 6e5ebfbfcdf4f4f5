// The layout of a compressed file, as the host and kernels share it. docs/compression.md describes it.
#pragma once

#include <cstdint>

#include "core/util/portability.hpp"

namespace freshet::compress {

enum class Codec : std::uint16_t { kRle = 1, kHuffman = 2, kLz77 = 3, kLzw = 4 };

// Any position in a chunk fits 16 bits.
inline constexpr std::uint32_t kChunkBytes = 65536;
// How far past its input's length an encoder may write before it sees that the chunk would grow.
inline constexpr std::uint32_t kEncoderSlack = 256;

// Each chunk becomes a record: this header, the stored bytes, and zeros up to a multiple of four.
struct RecordHeader {
  std::uint32_t checksum;      // CRC-32C of the rest of the record.
  std::uint32_t index;         // Modulo 2^32.
  std::uint32_t plain_bytes;   // 0 in the record that ends the file.
  std::uint32_t stored_bytes;  // As many as plain_bytes: the chunk is stored raw.
};

inline constexpr std::uint32_t kFileHeaderBytes = 16;
inline constexpr std::uint32_t kRecordHeaderBytes = sizeof(RecordHeader);

FRESHET_HD constexpr std::uint32_t words_for_bytes(std::uint32_t bytes) { return (bytes + 3) / 4; }
FRESHET_HD constexpr std::uint32_t words_for_bits(std::uint32_t bits) { return (bits + 31) / 32; }
FRESHET_HD constexpr std::uint32_t lesser(std::uint32_t a, std::uint32_t b) { return a < b ? a : b; }

FRESHET_HD constexpr std::uint32_t record_bytes(std::uint32_t stored_bytes) {
  return kRecordHeaderBytes + 4 * words_for_bytes(stored_bytes);
}

// Bytewise, so at any alignment.
FRESHET_HD std::uint32_t load_u16(const std::uint8_t* from) { return from[0] | std::uint32_t{from[1]} << 8; }

FRESHET_HD void store_u16(std::uint8_t* to, std::uint32_t value) {
  to[0] = static_cast<std::uint8_t>(value);
  to[1] = static_cast<std::uint8_t>(value >> 8);
}

enum class Verdict : std::uint8_t { kGood, kWrongChecksum, kMalformed };

}  // namespace freshet::compress
