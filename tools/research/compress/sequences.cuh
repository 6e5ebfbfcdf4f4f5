// RLE and LZ77 on the GPU: a warp for each chunk.
#pragma once

#include "tools/research/compress/pieces.cuh"
#include "tools/research/compress/sequence_format.hpp"

namespace freshet::compress {

// The four bytes from `at`, out of the aligned words that hold them.
__device__ inline std::uint32_t unaligned_word(const std::uint8_t* aligned, std::uint32_t at) {
  const auto* words = reinterpret_cast<const std::uint32_t*>(aligned);
  return __funnelshift_r(words[at / 4], words[(at + 3) / 4], at % 4 * 8);
}

// A finder is shown every position of a chunk in order, 32 at a time, and gives the distance of a match of at
// least the least length there, or 0.
struct RunFinder {
  using Format = RleFormat;

  __device__ void start() {}

  __device__ std::uint32_t distance_at(const std::uint8_t* plain, std::uint32_t size, std::uint32_t at) {
    if (at == 0 || at + Format::kMinMatch > size) return 0;
    const std::uint32_t word = unaligned_word(plain, at - 1);
    return word == (word & 255) * 0x01010101 ? 1 : 0;
  }
};

class MatchFinder {
 public:
  using Format = Lz77Format;

  __device__ void start() { warp::clear(last_seen_); }

  // Threads with the same hash find each other by votes, so the result is that of one position at a time.
  __device__ std::uint32_t distance_at(const std::uint8_t* plain, std::uint32_t size, std::uint32_t at) {
    const bool has_word = at + Format::kMinMatch <= size;
    const std::uint32_t word = has_word ? unaligned_word(plain, at) : 0;
    const std::uint32_t slot = match_slot(word);
    std::uint32_t alike = warp::ballot(has_word);
    for (std::uint32_t bit = 0; bit < kMatchHashBits; ++bit) {
      const bool is_set = (slot >> bit & 1) != 0;
      const std::uint32_t set = warp::ballot(is_set);
      alike &= is_set ? set : ~set;
    }
    const std::uint32_t earlier = alike & warp::earlier_threads();
    const std::uint32_t candidate =
        earlier != 0 ? at - warp::thread() + warp::kLast - __clz(earlier) : last_seen_[slot];
    __syncwarp();
    if (alike >> warp::thread() == 1) last_seen_[slot] = static_cast<std::uint16_t>(at);
    __syncwarp();
    return has_word && unaligned_word(plain, candidate) == word ? at - candidate : 0;
  }

 private:
  alignas(16) std::uint16_t last_seen_[kMatchSlots];
};

template <class Finder>
class WarpSequenceEncoder {
 public:
  using Format = typename Finder::Format;

  __device__ std::uint32_t encode(const std::uint8_t* plain, std::uint32_t size, std::uint8_t* stored,
                                  std::uint8_t* scratch) {
    finder_.start();
    SequenceWriter<Format> writer(scratch);  // Only thread 0 adds to it.
    std::uint32_t covered = 0;
    std::uint32_t literals = 0;
    for (std::uint32_t row = 0; row < size; row += warp::kThreads) {
      const std::uint32_t at = row + warp::thread();
      const std::uint32_t found = finder_.distance_at(plain, size, at);
      bool is_literal = at >= covered && at < size;
      while (const std::uint32_t offers = warp::ballot(found != 0 && at >= covered)) {
        const std::uint32_t start = row + warp::first_of(offers);
        const std::uint32_t distance = warp::value_of(start - row, found);
        const std::uint32_t end = match_end(plain, size, start + Format::kMinMatch, distance);
        if (warp::thread() == 0) writer.add(start - covered, end - start, distance);
        if (at >= start && at < end) is_literal = false;
        covered = end;
      }
      const std::uint32_t kept = warp::ballot(is_literal);
      if (is_literal)
        stored[kSequenceCountsBytes + literals + __popc(kept & warp::earlier_threads())] = plain[at];
      literals += __popc(kept);
    }
    return lesser(join_parts(writer, literals, size, stored), size);
  }

 private:
  __device__ static std::uint32_t match_end(const std::uint8_t* plain, std::uint32_t size, std::uint32_t row,
                                            std::uint32_t distance) {
    for (;; row += warp::kThreads) {
      const std::uint32_t at = row + warp::thread();
      const std::uint32_t stops = warp::ballot(at >= size || plain[at] != plain[at - distance]);
      if (stops != 0) return row + warp::first_of(stops);
    }
  }

  __device__ static std::uint32_t join_parts(const SequenceWriter<Format>& writer, std::uint32_t literals,
                                             std::uint32_t size, std::uint8_t* stored) {
    const SequenceLayout<Format> layout{literals, warp::value_of(0, writer.sequences()),
                                        warp::value_of(0, writer.long_lengths())};
    if (layout.size() < size) {
      if (warp::thread() == 0) layout.write_counts(stored);
      __syncwarp();
      warp::copy(stored + layout.sequences_at(), writer.sequence_bytes(),
                 layout.sequences * Format::kSequenceBytes);
      warp::copy(stored + layout.long_lengths_at(), writer.long_length_bytes(), 2 * layout.long_lengths);
    }
    return layout.size();
  }

  Finder finder_;
};

template <class Format>
class WarpSequenceDecoder {
 public:
  __device__ bool decode(const std::uint8_t* stored, std::uint32_t stored_bytes, std::uint8_t* plain,
                         std::uint32_t size) {
    SequenceLayout<Format> layout{};
    if (!layout.read_counts(stored, stored_bytes)) return false;
    const std::uint8_t* literals = stored + kSequenceCountsBytes;
    std::uint32_t at = 0;
    std::uint32_t literals_used = 0;
    std::uint32_t long_lengths_used = 0;
    for (std::uint32_t first = 0; first < layout.sequences; first += warp::kThreads) {
      // A length is below 2^17, so the sums of a warp cannot overflow.
      const Sequence sequence = read_sequence(stored, layout, first + warp::thread(), long_lengths_used);
      const std::uint32_t literals_end = literals_used + warp::running_sum(sequence.literals);
      const std::uint32_t end = at + warp::running_sum(sequence.literals + sequence.match);
      const std::uint32_t match_start = end - sequence.match;
      const bool reaches_out =
          sequence.match != 0 && (sequence.distance == 0 || sequence.distance > match_start);
      if (warp::any(reaches_out || end > size || literals_end > layout.literals)) return false;
      at = write_pieces(plain, at, {match_start, end, literals_end - match_start, sequence.distance},
                        [=](std::uint32_t index) { return literals[index]; });
      literals_used = warp::value_of(warp::kLast, literals_end);
    }
    if (long_lengths_used != layout.long_lengths || layout.literals - literals_used != size - at)
      return false;
    warp::copy(plain + at, literals + literals_used, size - at);
    return true;
  }

 private:
  struct Sequence {
    std::uint32_t literals;
    std::uint32_t match;
    std::uint32_t distance;
  };

  // Past the last one, an empty sequence. Long lengths that are not there read as 0, and are counted.
  __device__ static Sequence read_sequence(const std::uint8_t* stored, const SequenceLayout<Format>& layout,
                                           std::uint32_t index, std::uint32_t& long_lengths_used) {
    const bool exists = index < layout.sequences;
    const std::uint32_t offset = layout.sequences_at() + index * Format::kSequenceBytes;
    const std::uint32_t token = exists ? stored[offset] : 0;
    const std::uint32_t long_literals = warp::ballot((token & 15) == kLongNibble);
    const std::uint32_t long_matches = warp::ballot(token >> 4 == kLongNibble);
    std::uint32_t next_long = long_lengths_used + __popc(long_literals & warp::earlier_threads()) +
                              __popc(long_matches & warp::earlier_threads());
    long_lengths_used += __popc(long_literals) + __popc(long_matches);
    if (!exists) return {};
    const auto length_of = [&](std::uint32_t nibble) {
      if (nibble != kLongNibble || next_long >= layout.long_lengths) return nibble;
      return nibble + load_u16(stored + layout.long_lengths_at() + 2 * next_long++);
    };
    const std::uint32_t literals = length_of(token & 15);
    const std::uint32_t match = length_of(token >> 4) + Format::kMinMatch;
    return {literals, match, Format::kHasDistance ? load_u16(stored + offset + 1) : 1};
  }
};

}  // namespace freshet::compress
