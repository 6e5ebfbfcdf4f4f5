// How field elements lie in a payload.
#pragma once

#include <cstddef>

#include "core/field/scalar.hpp"
#include "core/util/bytes.hpp"

namespace freshet {

// Any 31 bytes are below q, so a source block is its own payload. A combination needs 32.
inline constexpr std::size_t kSourceWordBytes = 31;
inline constexpr std::size_t kCodedWordBytes = 32;

inline constexpr std::size_t kMaxBlockWords = 8192;
inline constexpr std::size_t kMaxGenerationBlocks = 256;

// A payload of `count` words has source or coded width; its size tells which.
inline std::size_t word_bytes(std::size_t payload_bytes, std::size_t count) {
  require(payload_bytes == count * kSourceWordBytes || payload_bytes == count * kCodedWordBytes,
          "a payload has source or coded width");
  return payload_bytes / count;
}

class WordView {
 public:
  WordView(ByteView bytes, std::size_t count)
      : data_(bytes.data()), count_(count), stride_(word_bytes(bytes.size(), count)) {}

  [[nodiscard]] const std::uint8_t* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::size_t stride() const { return stride_; }

  Scalar operator[](std::size_t index) const {
    const std::uint8_t* word = data_ + index * stride_;
    // The top limb is loaded so that it ends where the word does.
    const auto top = load_le<std::uint64_t>(word + stride_ - 8) >> (8 * (kCodedWordBytes - stride_));
    return {{load_le<std::uint64_t>(word), load_le<std::uint64_t>(word + 8),
             load_le<std::uint64_t>(word + 16), top}};
  }

  [[nodiscard]] bool is_canonical() const {
    if (stride_ == kSourceWordBytes) return true;
    for (std::size_t i = 0; i < count_; ++i) {
      const bool below_2_252 = data_[i * kCodedWordBytes + 31] < 0x10;
      if (!below_2_252 && !(*this)[i].is_canonical()) return false;
    }
    return true;
  }

 private:
  const std::uint8_t* data_;
  std::size_t count_;
  std::size_t stride_;
};

// Writes `value` as a word of `stride` bytes. False when that cuts it short.
inline bool store_word(const Scalar& value, std::uint8_t* word, std::size_t stride) {
  store_le(word + stride - 8, value.limb[3] << (8 * (kCodedWordBytes - stride)));
  for (std::size_t i = 0; i < 3; ++i) store_le(word + 8 * i, value.limb[i]);
  return stride == kCodedWordBytes || value.limb[3] >> 56 == 0;
}

}  // namespace freshet
