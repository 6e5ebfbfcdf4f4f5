// How blocks are cut into datagrams, and grouped for repair.
#pragma once

#include "core/coding/payload.hpp"
#include "daemon/manifest/geometry.hpp"

namespace freshet::multicast {

// A batch's slices and repairs are numbered in one byte.
inline constexpr std::size_t kMaxIndices = 256;
// Four default blocks. A longer batch evens out the receivers' losses better, but each repair costs more.
inline constexpr std::size_t kBatchSlices = 192;
// Inverting takes the cube of the loss: about 3 ms here. The blocks of a worse batch are sent again instead.
inline constexpr std::size_t kMaxRepairedSlices = 48;

// In datagrams a second: 1 MB/s. A group that carries less, as on Wi-Fi, needs the swarm beside it.
inline constexpr double kMinUsefulRate = 700;

// Consecutive blocks that are sent together. One repair stands in for any slice of them.
struct Batch {
  std::uint32_t number = 0;  // It wraps.
  BlockIndex first{};
  std::size_t blocks = 0;

  [[nodiscard]] BlockIndex block(std::size_t within) const { return BlockIndex{raw(first) + within}; }
  friend auto operator<=>(const Batch&, const Batch&) = default;
};

struct Block {
  BlockIndex index;
  PayloadRef payload;
};

// A slice is so many words of one block. A block's last slice may be shorter.
struct Layout {
  manifest::Geometry geometry;
  std::size_t slice_words = 0;

  // The longest blocks fit the least MTU of IPv6, and leave 32 indices for repairs.
  [[nodiscard]] bool is_usable() const {
    return slice_words > 0 && slice_words <= geometry.block_words && slices_per_block() <= kMaxIndices - 32;
  }
  [[nodiscard]] std::size_t slices_per_block() const { return ceil_div(geometry.block_words, slice_words); }
  [[nodiscard]] std::size_t max_batch_blocks() const {
    return std::max<std::size_t>(1, kBatchSlices / slices_per_block());
  }
  [[nodiscard]] std::size_t slices_in(const Batch& batch) const { return batch.blocks * slices_per_block(); }

  [[nodiscard]] std::size_t full_slice_bytes() const { return slice_words * kSourceWordBytes; }
  [[nodiscard]] std::size_t repair_bytes() const { return slice_words * kCodedWordBytes; }

  // These three take a slice's index in its batch.
  [[nodiscard]] std::size_t block_of(std::size_t slice) const { return slice / slices_per_block(); }
  [[nodiscard]] std::size_t offset_of(std::size_t slice) const {
    return slice % slices_per_block() * full_slice_bytes();
  }
  [[nodiscard]] std::size_t bytes_in(std::size_t slice) const {
    return std::min(full_slice_bytes(), geometry.block_bytes() - offset_of(slice));
  }
};

}  // namespace freshet::multicast
