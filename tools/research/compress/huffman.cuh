// Huffman coding on the GPU: a warp for each chunk, and a thread for each slice.
#pragma once

#include "tools/research/compress/huffman_format.hpp"
#include "tools/research/compress/warp.cuh"

namespace freshet::compress {

static_assert(kSlices == warp::kThreads);

class WarpHuffmanEncoder {
 public:
  __device__ std::uint32_t encode(const std::uint8_t* plain, std::uint32_t size, std::uint8_t* stored,
                                  std::uint8_t* /*scratch*/) {
    count_symbols(plain, size);
    sort_symbols();
    if (warp::thread() == 0) tree_.build(sorted_keys_, code_);
    __syncwarp();

    std::uint32_t bits = 0;
    visit_slice(plain, size, [&](std::uint32_t symbol) { bits += code_.length(symbol); });
    const std::uint32_t words = words_for_bits(bits);
    const std::uint32_t end_word = kStreamsAt / 4 + warp::running_sum(words);
    const std::uint32_t stored_bytes = 4 * warp::value_of(warp::kLast, end_word);
    if (stored_bytes >= size) return size;

    if (warp::thread() == 0) code_.write(stored);
    store_u16(stored + kStreamLengthsAt + 2 * warp::thread(), words);
    write_stream(plain, size, reinterpret_cast<std::uint32_t*>(stored) + end_word - words);
    return stored_bytes;
  }

 private:
  template <class Visit>
  __device__ static void visit_slice(const std::uint8_t* plain, std::uint32_t size, Visit visit) {
    const std::uint32_t end = slice_start(size, warp::thread() + 1);
    std::uint32_t at = slice_start(size, warp::thread());
    for (; at + 4 <= end; at += 4) {
      const std::uint32_t word = *reinterpret_cast<const std::uint32_t*>(plain + at);
      for (std::uint32_t shift = 0; shift < 32; shift += 8) visit(word >> shift & 255);
    }
    for (; at < end; ++at) visit(plain[at]);
  }

  __device__ void count_symbols(const std::uint8_t* plain, std::uint32_t size) {
    warp::clear(counts_);
    visit_slice(plain, size, [&](std::uint32_t symbol) { atomicAdd(&counts_[symbol], 1U); });
    __syncwarp();
  }

  // Keys all differ, so a key's place is the number of smaller ones.
  __device__ void sort_symbols() {
    for (std::uint32_t symbol = warp::thread(); symbol < kSymbols; symbol += warp::kThreads) {
      const std::uint32_t key = symbol_key(counts_[symbol], symbol);
      std::uint32_t place = 0;
      for (std::uint32_t other = 0; other < kSymbols; ++other)
        place += symbol_key(counts_[other], other) < key;
      sorted_keys_[place] = key;
    }
    __syncwarp();
  }

  __device__ void write_stream(const std::uint8_t* plain, std::uint32_t size, std::uint32_t* stream) const {
    std::uint64_t pending = 0;
    std::uint32_t pending_bits = 0;
    visit_slice(plain, size, [&](std::uint32_t symbol) {
      pending |= std::uint64_t{code_.bits(symbol)} << pending_bits;
      pending_bits += code_.length(symbol);
      if (pending_bits >= 32) {
        *stream++ = static_cast<std::uint32_t>(pending);
        pending >>= 32;
        pending_bits -= 32;
      }
    });
    if (pending_bits != 0) *stream = static_cast<std::uint32_t>(pending);
  }

  alignas(16) std::uint32_t counts_[kSymbols];
  std::uint32_t sorted_keys_[kSymbols];
  HuffmanTree tree_;
  HuffmanCode code_;
};

class WarpHuffmanDecoder {
 public:
  __device__ bool decode(const std::uint8_t* stored, std::uint32_t stored_bytes, std::uint8_t* plain,
                         std::uint32_t size) {
    if (stored_bytes < kStreamsAt || warp::any(warp::thread() == 0 && !code_.read(stored))) return false;
    __syncwarp();
    for (std::uint32_t symbol = warp::thread(); symbol < kSymbols; symbol += warp::kThreads) {
      code_.enter(symbol, table_);
    }
    __syncwarp();

    const std::uint32_t words = load_u16(stored + kStreamLengthsAt + 2 * warp::thread());
    const std::uint32_t end_word = kStreamsAt / 4 + warp::running_sum(words);
    if (4 * warp::value_of(warp::kLast, end_word) != stored_bytes) return false;
    Stream stream{reinterpret_cast<const std::uint32_t*>(stored) + end_word - words, words};
    read_slice(stream, plain, slice_start(size, warp::thread()), slice_start(size, warp::thread() + 1));
    return !warp::any(words_for_bits(32 * stream.loaded - stream.pending_bits) != words);
  }

 private:
  struct Stream {
    const std::uint32_t* words;
    std::uint32_t count;
    std::uint32_t loaded = 0;
    std::uint64_t pending = 0;
    std::uint32_t pending_bits = 0;

    // Leaves enough for two codes. Past the end come zeros.
    __device__ void refill() {
      if (pending_bits >= 32) return;
      if (loaded < count) pending |= std::uint64_t{words[loaded]} << pending_bits;
      ++loaded;
      pending_bits += 32;
    }
  };

  __device__ std::uint32_t read_symbol(Stream& stream) const {
    const std::uint32_t entry = table_[stream.pending % kDecodeEntries];
    stream.pending >>= entry & 255;
    stream.pending_bits -= entry & 255;
    return entry >> 8;
  }

  __device__ void read_slice(Stream& stream, std::uint8_t* plain, std::uint32_t at, std::uint32_t end) const {
    for (; at + 4 <= end; at += 4) {
      std::uint32_t word = 0;
      for (std::uint32_t i = 0; i < 4; ++i) {
        if (i % 2 == 0) stream.refill();
        word |= read_symbol(stream) << 8 * i;
      }
      *reinterpret_cast<std::uint32_t*>(plain + at) = word;
    }
    for (; at < end; ++at) {
      stream.refill();
      plain[at] = static_cast<std::uint8_t>(read_symbol(stream));
    }
  }

  HuffmanCode code_;
  std::uint16_t table_[kDecodeEntries];
};

}  // namespace freshet::compress
