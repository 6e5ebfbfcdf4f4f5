// LZW with codes of 9 to 12 bits, in segments that each start an empty dictionary. A segment has a fixed
// number of codes, so a code's width and place follow from its number alone, and a warp reads 32 at once.
//
// Codes below 256 are bytes. Code 256 + i is what code number i of the segment gave, and the byte after that.
#pragma once

#include <cstring>

#include "tools/research/compress/format.hpp"

namespace freshet::compress {

inline constexpr std::uint32_t kByteCodes = 256;
inline constexpr std::uint32_t kWidestLzwCode = 12;
inline constexpr std::uint32_t kSegmentCodes = (1U << kWidestLzwCode) - kByteCodes;

// Code number i is below 256 + i. The width changes only at multiples of 32.
FRESHET_HD std::uint32_t lzw_width(std::uint32_t number) {
  return 9U + (number >= 256 ? 1 : 0) + (number >= 768 ? 1 : 0) + (number >= 1792 ? 1 : 0);
}

// Each step needs the one before it, so the CPU and one thread of a warp run this same code. The
// dictionary is a hash table of (prefix << 8 | byte) << 12 | code, whose size does not change the output.
template <std::uint32_t kSlots>
class LzwEncoder {
 public:
  static_assert(kSlots > kSegmentCodes, "a search ends at an empty slot");

  // On the GPU, `stored` is aligned to a word.
  FRESHET_HD LzwEncoder(const std::uint8_t* plain, std::uint32_t size, std::uint8_t* stored)
      : plain_(plain), size_(size), stored_(stored) {}

  [[nodiscard]] FRESHET_HD bool is_done() const { return at_ == size_ || written_ >= size_; }

  // `dictionary` is all zeros.
  FRESHET_HD void encode_segment(std::uint32_t* dictionary) {
    for (std::uint32_t number = 0; number < kSegmentCodes && !is_done(); ++number) {
      put(take_longest_string(dictionary, kByteCodes + number), lzw_width(number));
    }
  }

  // The length of the encoding, or of the chunk if that is less.
  FRESHET_HD std::uint32_t finish() {
    store_pending_word();
    return lesser(written_ + (pending_bits_ + 7) / 8, size_);
  }

 private:
  FRESHET_HD static std::uint32_t first_slot(std::uint32_t key) {
    const std::uint32_t hash = key * 0x9e3779b1;
    return static_cast<std::uint32_t>(std::uint64_t{hash} * kSlots >> 32);
  }

  // Returns the string's code, and enters it with the byte after it as `new_code`.
  FRESHET_HD std::uint32_t take_longest_string(std::uint32_t* dictionary, std::uint32_t new_code) {
    std::uint32_t code = plain_[at_];
    while (++at_ < size_) {
      const std::uint32_t key = code << 8 | plain_[at_];
      std::uint32_t slot = first_slot(key);
      std::uint32_t entry = dictionary[slot];
      while (entry != 0 && entry >> kWidestLzwCode != key) {
        slot = slot + 1 == kSlots ? 0 : slot + 1;
        entry = dictionary[slot];
      }
      if (entry == 0) {
        dictionary[slot] = key << kWidestLzwCode | new_code;
        break;
      }
      code = entry % (1U << kWidestLzwCode);
    }
    return code;
  }

  FRESHET_HD void put(std::uint32_t code, std::uint32_t width) {
    pending_ |= std::uint64_t{code} << pending_bits_;
    pending_bits_ += width;
    if (pending_bits_ < 32) return;
    store_pending_word();
    written_ += 4;
    pending_ >>= 32;
    pending_bits_ -= 32;
  }

  FRESHET_HD void store_pending_word() {
    const auto word = static_cast<std::uint32_t>(pending_);
#ifdef __CUDA_ARCH__
    *reinterpret_cast<std::uint32_t*>(stored_ + written_) = word;
#else
    std::memcpy(stored_ + written_, &word, sizeof word);
#endif
  }

  const std::uint8_t* plain_;
  std::uint32_t size_;
  std::uint8_t* stored_;
  std::uint32_t at_ = 0;
  std::uint32_t written_ = 0;
  std::uint64_t pending_ = 0;
  std::uint32_t pending_bits_ = 0;
};

}  // namespace freshet::compress
