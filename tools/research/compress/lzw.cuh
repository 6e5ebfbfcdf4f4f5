// LZW on the GPU: a warp for each chunk.
#pragma once

#include "tools/research/compress/lzw_format.hpp"
#include "tools/research/compress/pieces.cuh"

namespace freshet::compress {

class WarpLzwEncoder {
 public:
  __device__ std::uint32_t encode(const std::uint8_t* plain, std::uint32_t size, std::uint8_t* stored,
                                  std::uint8_t* /*scratch*/) {
    const bool is_leader = warp::thread() == 0;
    LzwEncoder<kSlots> encoder(plain, size, stored);
    while (warp::any(is_leader && !encoder.is_done())) {
      warp::clear(dictionary_);
      if (is_leader) encoder.encode_segment(dictionary_);
      __syncwarp();
    }
    return warp::value_of(0, is_leader ? encoder.finish() : 0);
  }

 private:
  // Small, since shared memory limits how many chunks a multiprocessor takes at once.
  static constexpr std::uint32_t kSlots = 6144;

  alignas(16) std::uint32_t dictionary_[kSlots];
};

// A code is a match with earlier output, so the dictionary is only where each code's output starts.
class WarpLzwDecoder {
 public:
  __device__ bool decode(const std::uint8_t* stored, std::uint32_t stored_bytes, std::uint8_t* plain,
                         std::uint32_t size) {
    static_assert(kSegmentCodes % warp::kThreads == 0);
    const std::uint32_t stored_bits = 8 * stored_bytes;
    std::uint32_t position = 0;
    std::uint32_t at = 0;
    for (std::uint32_t first = 0; position + lzw_width(first) <= stored_bits;
         first = (first + warp::kThreads) % kSegmentCodes) {
      const std::uint32_t width = lzw_width(first);
      const std::uint32_t number = first + warp::thread();
      const std::uint32_t code_at = position + warp::thread() * width;
      const bool exists = code_at + width <= stored_bits;
      const std::uint32_t code = exists ? read_code(stored, code_at, width) : 0;
      if (at == size || warp::any(code >= kByteCodes + number)) return false;
      if (warp::thread() == 0) starts_[first] = static_cast<std::uint16_t>(at);
      __syncwarp();

      const std::uint32_t length = length_of(code, exists, first);
      const std::uint32_t end = at + warp::running_sum(length);
      if (warp::any(end > size)) return false;
      const std::uint32_t start = end - length;
      if (warp::thread() != 0) starts_[number] = static_cast<std::uint16_t>(start);
      __syncwarp();

      const Piece piece = code < kByteCodes ? Piece{end, end, code - start, 0}
                                            : Piece{start, end, 0, start - starts_[code - kByteCodes]};
      at = write_pieces(plain, at, piece, [](std::uint32_t byte) { return byte; });
      position += warp::kThreads * width;
    }
    return at == size;
  }

 private:
  __device__ static std::uint32_t read_code(const std::uint8_t* stored, std::uint32_t position,
                                            std::uint32_t width) {
    const auto* words = reinterpret_cast<const std::uint32_t*>(stored);
    return __funnelshift_r(words[position / 32], words[(position + width - 1) / 32], position % 32) &
           ((1U << width) - 1);
  }

  // One more than the length of the code that it extends. Where that is among these 32, the chain of such
  // codes is halved, and summed, until it ends.
  __device__ std::uint32_t length_of(std::uint32_t code, bool exists, std::uint32_t first) const {
    constexpr std::uint32_t kNone = warp::kThreads;
    std::uint32_t length = exists ? 1 : 0;
    std::uint32_t awaited = kNone;
    if (code >= kByteCodes + first) {
      awaited = code - kByteCodes - first;
    } else if (code >= kByteCodes) {
      length += starts_[code - kByteCodes + 1] - starts_[code - kByteCodes];
    }
    while (warp::any(awaited != kNone)) {
      const std::uint32_t more = warp::value_of(awaited % warp::kThreads, length);
      const std::uint32_t next = warp::value_of(awaited % warp::kThreads, awaited);
      if (awaited != kNone) {
        length += more;
        awaited = next;
      }
    }
    return length;
  }

  std::uint16_t starts_[kSegmentCodes];
};

}  // namespace freshet::compress
