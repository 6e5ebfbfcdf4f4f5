// A chunk has one canonical Huffman code, and is cut into 32 slices that are coded apart: one for each thread
// of a warp. The code's lengths come first, then the length of each slice's stream in words, then the
// streams.
#pragma once

#include "tools/research/compress/format.hpp"

namespace freshet::compress {

inline constexpr std::uint32_t kSymbols = 256;
inline constexpr std::uint32_t kMaxCode = 11;  // So that one lookup in 4 KiB decodes any symbol.
inline constexpr std::uint32_t kDecodeEntries = 1U << kMaxCode;
inline constexpr std::uint32_t kSlices = 32;
inline constexpr std::uint32_t kStreamLengthsAt = kSymbols / 2;
inline constexpr std::uint32_t kStreamsAt = kStreamLengthsAt + 2 * kSlices;

// Slices are whole words, so the last ones of a short chunk may be short or empty.
FRESHET_HD std::uint32_t slice_start(std::uint32_t chunk_bytes, std::uint32_t slice) {
  return lesser(slice * 4 * ((words_for_bytes(chunk_bytes) + kSlices - 1) / kSlices), chunk_bytes);
}

// Sorts by count, then by symbol. A count is at most 2^16.
FRESHET_HD std::uint32_t symbol_key(std::uint32_t count, std::uint32_t symbol) { return count << 8 | symbol; }

class HuffmanCode {
 public:
  [[nodiscard]] FRESHET_HD std::uint32_t length(std::uint32_t symbol) const { return lengths_[symbol]; }
  [[nodiscard]] FRESHET_HD std::uint32_t bits(std::uint32_t symbol) const { return bits_[symbol]; }

  // From how many codes there are of each length, and every symbol's key in rising order.
  FRESHET_HD void assign(const std::uint32_t* codes_of_length, const std::uint32_t* sorted_keys) {
    std::uint32_t rank = kSymbols;
    for (std::uint32_t length = 1; length <= kMaxCode; ++length) {
      for (std::uint32_t i = 0; i < codes_of_length[length]; ++i) {
        lengths_[sorted_keys[--rank] & 255] = static_cast<std::uint8_t>(length);
      }
    }
    while (rank > 0) lengths_[sorted_keys[--rank] & 255] = 0;
    number_codes();
  }

  FRESHET_HD void write(std::uint8_t* stored) const {
    for (std::uint32_t symbol = 0; symbol < kSymbols; symbol += 2) {
      stored[symbol / 2] = static_cast<std::uint8_t>(lengths_[symbol] | lengths_[symbol + 1] << 4);
    }
  }

  // False unless the code is complete: then every entry of a decoding table belongs to exactly one symbol.
  FRESHET_HD bool read(const std::uint8_t* stored) {
    std::uint32_t entries = 0;
    for (std::uint32_t symbol = 0; symbol < kSymbols; ++symbol) {
      const std::uint32_t length = stored[symbol / 2] >> symbol % 2 * 4 & 15;
      if (length > kMaxCode) return false;
      if (length != 0) entries += kDecodeEntries >> length;
      lengths_[symbol] = static_cast<std::uint8_t>(length);
    }
    if (entries != kDecodeEntries) return false;
    number_codes();
    return true;
  }

  // Enters a symbol in a table that maps the next kMaxCode bits to symbol << 8 | length.
  FRESHET_HD void enter(std::uint32_t symbol, std::uint16_t* table) const {
    const std::uint32_t length = lengths_[symbol];
    if (length == 0) return;
    for (std::uint32_t entry = bits_[symbol]; entry < kDecodeEntries; entry += 1U << length) {
      table[entry] = static_cast<std::uint16_t>(symbol << 8 | length);
    }
  }

 private:
  // As in RFC 1951, 3.2.2. The bits are kept reversed, since streams fill from the lowest bit.
  FRESHET_HD void number_codes() {
    std::uint32_t next[kMaxCode + 2] = {};
    for (const std::uint8_t length : lengths_) next[length + 1] += length != 0 ? 1 : 0;
    for (std::uint32_t length = 1; length <= kMaxCode; ++length) {
      next[length] = (next[length - 1] + next[length]) << 1;
    }
    for (std::uint32_t symbol = 0; symbol < kSymbols; ++symbol) {
      const std::uint32_t length = lengths_[symbol];
      bits_[symbol] = static_cast<std::uint16_t>(reverse_16_bits(next[length]++) >> (16 - length));
    }
  }

  FRESHET_HD static std::uint32_t reverse_16_bits(std::uint32_t value) {
    value = (value & 0x5555) << 1 | (value >> 1 & 0x5555);
    value = (value & 0x3333) << 2 | (value >> 2 & 0x3333);
    value = (value & 0x0f0f) << 4 | (value >> 4 & 0x0f0f);
    return (value & 0x00ff) << 8 | value >> 8;
  }

  std::uint8_t lengths_[kSymbols];
  std::uint16_t bits_[kSymbols];
};

// Working memory for choosing a code, which a kernel keeps in shared memory.
class HuffmanTree {
 public:
  FRESHET_HD void build(const std::uint32_t* sorted_keys, HuffmanCode& code) {
    // A lone symbol gets an unused partner, which keeps the code complete.
    std::uint32_t unused = 0;
    while (unused < kSymbols - 2 && sorted_keys[unused] >> 8 == 0) ++unused;
    join_lightest(sorted_keys + unused, kSymbols - unused);
    count_lengths(kSymbols - unused - 1);
    repay_shortened_codes();
    code.assign(codes_of_length_, sorted_keys);
  }

 private:
  struct Node {
    std::uint32_t weight;
    std::uint8_t parent;
    std::uint8_t depth;
    std::uint8_t leaves;  // Among its two children.
  };

  // Nodes are made in order of weight, so the lightest is at the head of the leaves or of the nodes.
  FRESHET_HD void join_lightest(const std::uint32_t* keys, std::uint32_t leaves) {
    std::uint32_t leaf = 0;
    std::uint32_t orphan = 0;
    for (std::uint32_t made = 0; made + 1 < leaves; ++made) {
      Node node{};
      for (int child = 0; child < 2; ++child) {
        if (leaf < leaves && (orphan == made || keys[leaf] >> 8 <= nodes_[orphan].weight)) {
          node.weight += keys[leaf++] >> 8;
          ++node.leaves;
        } else {
          node.weight += nodes_[orphan].weight;
          nodes_[orphan++].parent = static_cast<std::uint8_t>(made);
        }
      }
      nodes_[made] = node;
    }
  }

  // Codes that are too long count as the longest.
  FRESHET_HD void count_lengths(std::uint32_t nodes) {
    for (std::uint32_t& count : codes_of_length_) count = 0;
    for (std::uint32_t i = nodes; i-- > 0;) {
      Node& node = nodes_[i];
      if (i + 1 != nodes) node.depth = static_cast<std::uint8_t>(nodes_[node.parent].depth + 1);
      codes_of_length_[lesser(node.depth + 1U, kMaxCode)] += node.leaves;
    }
  }

  // Each step frees one entry of the table: a longest code becomes the sibling of the next longest one.
  FRESHET_HD void repay_shortened_codes() {
    std::uint32_t entries = 0;
    for (std::uint32_t length = 1; length <= kMaxCode; ++length) {
      entries += codes_of_length_[length] * (kDecodeEntries >> length);
    }
    for (; entries > kDecodeEntries; --entries) {
      std::uint32_t length = kMaxCode - 1;
      while (codes_of_length_[length] == 0) --length;
      --codes_of_length_[length];
      codes_of_length_[length + 1] += 2;
      --codes_of_length_[kMaxCode];
    }
  }

  Node nodes_[kSymbols - 1];
  std::uint32_t codes_of_length_[kMaxCode + 1];
};

}  // namespace freshet::compress
