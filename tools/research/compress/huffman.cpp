// Huffman coding on the CPU.
#include "tools/research/compress/cpu_codecs.hpp"
#include "tools/research/compress/cpu_moves.hpp"
#include "tools/research/compress/huffman_format.hpp"

namespace freshet::compress {
namespace {

using SymbolKeys = std::array<std::uint32_t, kSymbols>;
using DecodeTable = std::array<std::uint16_t, kDecodeEntries>;

// So many codes fit a 64-bit word beside 7 odd bits.
constexpr std::size_t kCodesPerWord = 5;
// Each lookup waits for the one before it, so several streams are decoded side by side.
constexpr std::size_t kStreamsAtOnce = 4;

template <class Byte>
std::span<Byte> slice_of(std::span<Byte> chunk, std::uint32_t slice) {
  const auto size = static_cast<std::uint32_t>(chunk.size());
  return chunk.first(slice_start(size, slice + 1)).subspan(slice_start(size, slice));
}

// Four tallies, so that equal neighbours do not wait for one counter.
SymbolKeys sorted_symbol_keys(ByteView plain) {
  std::array<std::array<std::uint32_t, kSymbols>, 4> tallies{};
  for (; plain.size() >= tallies.size(); plain = plain.subspan(tallies.size())) {
    FRESHET_UNROLL
    for (std::size_t i = 0; i < 4; ++i) ++tallies[i][plain[i]];
  }
  for (const std::uint8_t symbol : plain) ++tallies[0][symbol];
  SymbolKeys keys{};
  for (std::uint32_t symbol = 0; symbol < kSymbols; ++symbol) {
    std::uint32_t count = 0;
    for (const auto& tally : tallies) count += tally[symbol];
    keys[symbol] = symbol_key(count, symbol);
  }
  std::ranges::sort(keys);
  return keys;
}

// Returns the stream's length in words. Writes up to 8 bytes past it.
std::uint32_t write_stream(const HuffmanCode& code, ByteView slice, std::uint8_t* stream) {
  std::uint64_t pending = 0;
  std::uint32_t pending_bits = 0;
  std::uint32_t written = 0;
  const auto put = [&](std::uint8_t symbol) {
    pending |= std::uint64_t{code.bits(symbol)} << pending_bits;
    pending_bits += code.length(symbol);
  };
  const auto flush = [&] {
    store_le(stream + written, pending);
    written += pending_bits / 8;
    pending >>= pending_bits / 8 * 8;
    pending_bits %= 8;
  };
  for (; slice.size() >= kCodesPerWord; slice = slice.subspan(kCodesPerWord)) {
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kCodesPerWord; ++i) put(slice[i]);
    flush();
  }
  for (const std::uint8_t symbol : slice) put(symbol);
  flush();
  flush();  // The zeros that fill the last word.
  return words_for_bits(8 * written + pending_bits);
}

struct StreamCursor {
  std::size_t position;  // In bits.
  std::size_t end_word;
  MutableBytes slice;
};

template <std::size_t kCount>
FRESHET_HD void read_symbols(const DecodeTable& table, ByteView stored, StreamCursor& cursor,
                             std::size_t at) {
  std::uint64_t bits = peek_bits(stored, cursor.position);
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kCount; ++i) {
    const std::uint32_t entry = table[bits % kDecodeEntries];
    cursor.slice[at + i] = static_cast<std::uint8_t>(entry >> 8);
    bits >>= entry & 63;
    cursor.position += entry & 63;
  }
}

// The last slice is the shortest.
bool read_streams(const DecodeTable& table, ByteView stored,
                  std::array<StreamCursor, kStreamsAtOnce> cursors) {
  std::size_t together = 0;
  for (; together + kCodesPerWord <= cursors.back().slice.size(); together += kCodesPerWord) {
    FRESHET_UNROLL
    for (std::size_t i = 0; i < kStreamsAtOnce; ++i) {
      read_symbols<kCodesPerWord>(table, stored, cursors[i], together);
    }
  }
  FRESHET_UNROLL
  for (std::size_t i = 0; i < kStreamsAtOnce; ++i) {
    StreamCursor& cursor = cursors[i];
    for (std::size_t at = together; at < cursor.slice.size(); ++at)
      read_symbols<1>(table, stored, cursor, at);
    if (ceil_div(cursor.position, 32) != cursor.end_word) return false;
  }
  return true;
}

}  // namespace

std::size_t encode_huffman(ByteView plain, std::uint8_t* stored) {
  const SymbolKeys keys = sorted_symbol_keys(plain);
  HuffmanCode code{};
  HuffmanTree().build(keys.data(), code);
  std::size_t bits = 0;
  for (const std::uint32_t key : keys) bits += std::size_t{key >> 8} * code.length(key & 255);
  if (kStreamsAt + bits / 8 >= plain.size()) return plain.size();
  static_assert(4 * kSlices + 8 <= kEncoderSlack, "the padding of the streams is not counted yet");

  code.write(stored);
  std::size_t size = kStreamsAt;
  for (std::uint32_t slice = 0; slice < kSlices; ++slice) {
    const std::uint32_t words = write_stream(code, slice_of(plain, slice), stored + size);
    store_u16(stored + kStreamLengthsAt + std::size_t{2} * slice, words);
    size += std::size_t{4} * words;
  }
  return std::min(size, plain.size());
}

bool decode_huffman(ByteView stored, MutableBytes plain) {
  HuffmanCode code{};
  if (stored.size() < kStreamsAt || !code.read(stored.data())) return false;
  DecodeTable table;
  for (std::uint32_t symbol = 0; symbol < kSymbols; ++symbol) code.enter(symbol, table.data());
  std::size_t word = kStreamsAt / 4;
  for (std::uint32_t slice = 0; slice < kSlices;) {
    std::array<StreamCursor, kStreamsAtOnce> cursors{};
    for (StreamCursor& cursor : cursors) {
      const std::size_t words = load_u16(&stored[kStreamLengthsAt + 2 * slice]);
      cursor = {32 * word, word + words, slice_of(plain, slice++)};
      word += words;
    }
    if (!read_streams(table, stored, cursors)) return false;
  }
  return 4 * word == stored.size();
}

}  // namespace freshet::compress
