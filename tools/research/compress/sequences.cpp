// RLE and LZ77 on the CPU.
#include "tools/research/compress/cpu_codecs.hpp"
#include "tools/research/compress/cpu_moves.hpp"
#include "tools/research/compress/sequence_format.hpp"

namespace freshet::compress {
namespace {

using SequenceScratch = std::array<std::uint8_t, kSequenceScratchBytes>;

template <class Format>
class SequenceEncoder {
 public:
  SequenceEncoder(ByteView plain, std::uint8_t* stored, SequenceScratch& scratch)
      : plain_(plain), stored_(stored), writer_(scratch.data()) {}

  // Takes the longest match from `start`, which has at least the least length, and returns its end.
  FRESHET_HD std::uint32_t take_match(std::uint32_t start, std::uint32_t distance) {
    const std::uint32_t end = match_end(start + Format::kMinMatch, distance);
    copy_within(plain_.size() - covered_, next_literal(), &plain_[covered_], start - covered_);
    literals_ += start - covered_;
    writer_.add(start - covered_, end - start, distance);
    covered_ = end;
    return end;
  }

  std::size_t finish() {
    const ByteView last_literals = plain_.subspan(covered_);
    const SequenceLayout<Format> layout{literals_ + static_cast<std::uint32_t>(last_literals.size()),
                                        writer_.sequences(), writer_.long_lengths()};
    if (layout.size() >= plain_.size()) return plain_.size();
    layout.write_counts(stored_);
    std::ranges::copy(last_literals, next_literal());
    std::copy_n(writer_.sequence_bytes(), layout.sequences * Format::kSequenceBytes,
                stored_ + layout.sequences_at());
    std::copy_n(writer_.long_length_bytes(), 2 * layout.long_lengths, stored_ + layout.long_lengths_at());
    return layout.size();
  }

 private:
  [[nodiscard]] std::uint8_t* next_literal() const { return stored_ + kSequenceCountsBytes + literals_; }

  [[nodiscard]] FRESHET_HD std::uint32_t match_end(std::uint32_t at, std::uint32_t distance) const {
    for (; at + 8 <= plain_.size(); at += 8) {
      const auto differences =
          load_le<std::uint64_t>(&plain_[at]) ^ load_le<std::uint64_t>(&plain_[at - distance]);
      if (differences != 0) return at + std::countr_zero(differences) / 8;
    }
    while (at < plain_.size() && plain_[at] == plain_[at - distance]) ++at;
    return at;
  }

  ByteView plain_;
  std::uint8_t* stored_;
  SequenceWriter<Format> writer_;
  std::uint32_t covered_ = 0;
  std::uint32_t literals_ = 0;
};

// The first position from `at` on where four equal bytes begin, or the end. Tries eight at a time.
std::uint32_t find_run(ByteView plain, std::uint32_t at) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  for (; at + 3 + 8 <= plain.size(); at += 8) {
    const auto word = [&](std::uint32_t ahead) { return load_le<std::uint64_t>(&plain[at + ahead]); };
    const std::uint64_t differences = (word(0) ^ word(1)) | (word(0) ^ word(2)) | (word(0) ^ word(3));
    const std::uint64_t zero_bytes =
        (differences - kOnes) & ~differences & kOnes << 7;  // The first is exact.
    if (zero_bytes != 0) return at + std::countr_zero(zero_bytes) / 8;
  }
  for (; at + 4 <= plain.size(); ++at) {
    if (load_le<std::uint32_t>(&plain[at]) == plain[at] * 0x01010101U) return at;
  }
  return static_cast<std::uint32_t>(plain.size());
}

FRESHET_HD void copy_match(std::size_t room, std::uint8_t* to, std::size_t distance, std::size_t length) {
  const std::uint8_t* from = to - distance;
  if (distance == 1) {
    const bool is_one_stride = length <= kStrideBytes && kStrideBytes <= room;
    is_one_stride ? std::memset(to, *from, kStrideBytes) : std::memset(to, *from, length);
  } else if (distance >= std::min(length, kStrideBytes) && length + kStrideBytes <= room) {
    copy_in_strides(to, from, length);
  } else {
    for (std::size_t i = 0; i < length; ++i) to[i] = from[i];
  }
}

template <class Format>
bool decode_sequences(ByteView stored, MutableBytes plain) {
  SequenceLayout<Format> layout{};
  if (!layout.read_counts(stored.data(), static_cast<std::uint32_t>(stored.size()))) return false;
  const std::size_t literals_end = layout.sequences_at();
  const std::size_t sequences_end = layout.long_lengths_at();
  std::size_t literal_at = kSequenceCountsBytes;
  std::size_t long_at = sequences_end;
  const auto length_of = [&](std::size_t nibble) -> std::size_t {
    if (nibble != kLongNibble) return nibble;
    long_at += 2;  // Overrunning is refused at the end.
    return nibble + (long_at <= stored.size() ? load_u16(&stored[long_at - 2]) : 0);
  };
  std::size_t at = 0;
  for (std::size_t next = literals_end; next < sequences_end; next += Format::kSequenceBytes) {
    const std::size_t literals = length_of(stored[next] & 15);
    const std::size_t match = length_of(stored[next] >> 4) + Format::kMinMatch;
    const std::size_t distance = Format::kHasDistance ? load_u16(&stored[next + 1]) : 1;
    if (literal_at + literals > literals_end || at + literals + match > plain.size()) return false;
    if (distance == 0 || distance > at + literals) return false;
    copy_within(std::min(plain.size() - at, stored.size() - literal_at), &plain[at], &stored[literal_at],
                literals);
    literal_at += literals;
    at += literals;
    copy_match(plain.size() - at, &plain[at], distance, match);
    at += match;
  }
  if (long_at != stored.size() || literals_end - literal_at != plain.size() - at) return false;
  std::copy_n(stored.data() + literal_at, plain.size() - at, plain.data() + at);
  return true;
}

}  // namespace

std::size_t encode_rle(ByteView plain, std::uint8_t* stored) {
  SequenceScratch scratch;
  SequenceEncoder<RleFormat> encoder(plain, stored, scratch);
  for (std::uint32_t at = find_run(plain, 0); at < plain.size(); at = find_run(plain, at)) {
    at = encoder.take_match(at + 1, 1);
  }
  return encoder.finish();
}

std::size_t encode_lz77(ByteView plain, std::uint8_t* stored) {
  SequenceScratch scratch;
  SequenceEncoder<Lz77Format> encoder(plain, stored, scratch);
  std::array<std::uint16_t, kMatchSlots> last_seen{};
  const auto word_at = [&](std::uint32_t at) { return load_le<std::uint32_t>(&plain[at]); };
  const auto starts = static_cast<std::uint32_t>(std::max<std::size_t>(plain.size(), 3) - 3);
  for (std::uint32_t at = 1; at < starts;) {
    std::uint16_t& slot = last_seen[match_slot(word_at(at))];
    const std::uint32_t candidate = slot;
    slot = static_cast<std::uint16_t>(at);
    if (word_at(candidate) != word_at(at)) {
      ++at;
      continue;
    }
    const std::uint32_t end = std::min(encoder.take_match(at, at - candidate), starts);
    while (++at < end) last_seen[match_slot(word_at(at))] = static_cast<std::uint16_t>(at);
  }
  return encoder.finish();
}

bool decode_rle(ByteView stored, MutableBytes plain) { return decode_sequences<RleFormat>(stored, plain); }
bool decode_lz77(ByteView stored, MutableBytes plain) { return decode_sequences<Lz77Format>(stored, plain); }

}  // namespace freshet::compress
