// RLE and LZ77 both cut a chunk into sequences: some literal bytes, then a match that repeats earlier ones.
// Literals, sequences and long lengths lie apart, and each has a fixed size, so a warp reads 32 at once.
#pragma once

#include "tools/research/compress/format.hpp"

namespace freshet::compress {

// A run is a match at distance 1, which is not written.
struct RleFormat {
  static constexpr bool kHasDistance = false;
  static constexpr std::uint32_t kSequenceBytes = 1;
  static constexpr std::uint32_t kMinMatch = 3;
};

struct Lz77Format {
  static constexpr bool kHasDistance = true;
  static constexpr std::uint32_t kSequenceBytes = 3;
  static constexpr std::uint32_t kMinMatch = 4;
};

// A match is sought at the last position whose four bytes had the same hash.
inline constexpr std::uint32_t kMatchHashBits = 13;
inline constexpr std::uint32_t kMatchSlots = 1U << kMatchHashBits;

FRESHET_HD std::uint32_t match_slot(std::uint32_t word) { return word * 0x9e3779b1 >> (32 - kMatchHashBits); }

// A token is two nibbles: the literals, and the match beyond the least. This one adds the next long length.
inline constexpr std::uint32_t kLongNibble = 15;
inline constexpr std::uint32_t kSequenceCountsBytes = 4;

// Where the parts of an encoded chunk lie. The two counts come first, then the parts in this order.
template <class Format>
struct SequenceLayout {
  std::uint32_t literals;
  std::uint32_t sequences;
  std::uint32_t long_lengths;

  [[nodiscard]] FRESHET_HD std::uint32_t sequences_at() const { return kSequenceCountsBytes + literals; }
  [[nodiscard]] FRESHET_HD std::uint32_t long_lengths_at() const {
    return sequences_at() + sequences * Format::kSequenceBytes;
  }
  [[nodiscard]] FRESHET_HD std::uint32_t size() const { return long_lengths_at() + 2 * long_lengths; }

  FRESHET_HD void write_counts(std::uint8_t* stored) const {
    store_u16(stored, sequences);
    store_u16(stored + 2, long_lengths);
  }

  // False if the parts would not fit.
  FRESHET_HD bool read_counts(const std::uint8_t* stored, std::uint32_t stored_bytes) {
    if (stored_bytes < kSequenceCountsBytes) return false;
    *this = {0, load_u16(stored), load_u16(stored + 2)};
    if (size() > stored_bytes) return false;
    literals = stored_bytes - size();
    return true;
  }
};

// A sequence stands for at least 4 bytes of a chunk, and a long length for at least 15.
inline constexpr std::uint32_t kMaxSequencesBytes = kChunkBytes / 4 * Lz77Format::kSequenceBytes;
inline constexpr std::uint32_t kSequenceScratchBytes = kMaxSequencesBytes + kChunkBytes / kLongNibble * 2;

// Collects sequences and long lengths in scratch memory until the number of literals is known.
template <class Format>
class SequenceWriter {
 public:
  FRESHET_HD explicit SequenceWriter(std::uint8_t* scratch) : scratch_(scratch) {}

  FRESHET_HD void add(std::uint32_t literals, std::uint32_t match, std::uint32_t distance) {
    std::uint8_t* sequence = scratch_ + sequences_++ * std::size_t{Format::kSequenceBytes};
    const std::uint32_t low = nibble_for(literals);
    const std::uint32_t high = nibble_for(match - Format::kMinMatch);
    sequence[0] = static_cast<std::uint8_t>(low | high << 4);
    if constexpr (Format::kHasDistance) store_u16(sequence + 1, distance);
  }

  [[nodiscard]] FRESHET_HD std::uint32_t sequences() const { return sequences_; }
  [[nodiscard]] FRESHET_HD std::uint32_t long_lengths() const { return long_lengths_; }
  [[nodiscard]] FRESHET_HD const std::uint8_t* sequence_bytes() const { return scratch_; }
  [[nodiscard]] FRESHET_HD const std::uint8_t* long_length_bytes() const {
    return scratch_ + kMaxSequencesBytes;
  }

 private:
  FRESHET_HD std::uint32_t nibble_for(std::uint32_t length) {
    if (length < kLongNibble) return length;
    store_u16(scratch_ + kMaxSequencesBytes + std::size_t{2} * long_lengths_++, length - kLongNibble);
    return kLongNibble;
  }

  std::uint8_t* scratch_;
  std::uint32_t sequences_ = 0;
  std::uint32_t long_lengths_ = 0;
};

}  // namespace freshet::compress
