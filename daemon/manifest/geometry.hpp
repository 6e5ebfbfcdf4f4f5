// How a share's stream of bytes divides into blocks and generations.
#pragma once

#include "core/coding/words.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::manifest {

inline constexpr std::uint32_t kDefaultBlockWords = 2048;
inline constexpr std::uint32_t kDefaultGenerationBlocks = 32;

// The last block is padded with zeros. The last generation may have fewer blocks.
struct Geometry {
  std::uint32_t block_words = kDefaultBlockWords;
  std::uint32_t generation_blocks = kDefaultGenerationBlocks;
  std::uint64_t stream_bytes = 0;

  [[nodiscard]] std::size_t block_bytes() const { return block_words * kSourceWordBytes; }
  [[nodiscard]] std::size_t coded_bytes() const { return block_words * kCodedWordBytes; }
  [[nodiscard]] std::size_t packet_bytes(bool is_coded) const {
    return is_coded ? coded_bytes() : block_bytes();
  }
  [[nodiscard]] std::uint64_t blocks() const { return ceil_div(stream_bytes, block_bytes()); }
  [[nodiscard]] std::uint32_t generations() const {
    return static_cast<std::uint32_t>(ceil_div(blocks(), generation_blocks));
  }

  [[nodiscard]] BlockIndex block(Generation generation, std::size_t within) const {
    return BlockIndex{std::uint64_t{raw(generation)} * generation_blocks + within};
  }
  [[nodiscard]] Generation generation_of(BlockIndex index) const {
    return Generation{static_cast<std::uint32_t>(raw(index) / generation_blocks)};
  }
  [[nodiscard]] std::size_t blocks_in(Generation generation) const {
    return std::min<std::uint64_t>(generation_blocks, blocks() - raw(block(generation, 0)));
  }

  [[nodiscard]] std::uint64_t offset_of(BlockIndex index) const { return raw(index) * block_bytes(); }
  // Without the padding.
  [[nodiscard]] std::size_t bytes_in(BlockIndex index) const {
    return std::min<std::uint64_t>(block_bytes(), stream_bytes - offset_of(index));
  }

  friend bool operator==(const Geometry&, const Geometry&) = default;
};

}  // namespace freshet::manifest
