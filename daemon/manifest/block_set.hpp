#pragma once

#include <bit>
#include <numeric>

#include "core/coding/subspace.hpp"
#include "daemon/manifest/geometry.hpp"

namespace freshet::manifest {

// One bit for each block of a share: bit i % 8 of byte i / 8.
class BlockSet {
 public:
  BlockSet() = default;  // Empty, whatever the share's size.
  explicit BlockSet(const Geometry& geometry) : bitmap_(ceil_div(geometry.blocks(), 8)) {}
  explicit BlockSet(Bytes bitmap) : bitmap_(std::move(bitmap)) {}

  void insert(BlockIndex block) { bitmap_.at(raw(block) / 8) |= bit(block); }
  void erase(BlockIndex block) { bitmap_.at(raw(block) / 8) &= static_cast<std::uint8_t>(~bit(block)); }

  // The other is of the same share.
  void intersect(const BlockSet& other) {
    for (std::size_t i = 0; i < bitmap_.size(); ++i) bitmap_[i] &= other.bitmap_.at(i);
  }

  // The other is of the same share, or empty.
  void subtract(const BlockSet& other) {
    for (std::size_t i = 0; i < other.bitmap_.size(); ++i)
      bitmap_.at(i) &= static_cast<std::uint8_t>(~other.bitmap_[i]);
  }

  [[nodiscard]] bool contains(BlockIndex block) const {
    return raw(block) / 8 < bitmap_.size() && (bitmap_[raw(block) / 8] & bit(block)) != 0;
  }

  [[nodiscard]] BlockMask in(const Geometry& geometry, Generation generation) const {
    BlockMask mask;
    if (bitmap_.empty()) return mask;
    for (std::size_t block = geometry.blocks_in(generation); block-- > 0;) {
      mask[block] = contains(geometry.block(generation, block));
    }
    return mask;
  }

  [[nodiscard]] std::uint64_t count() const {
    return std::transform_reduce(bitmap_.begin(), bitmap_.end(), std::uint64_t{0}, std::plus{},
                                 [](std::uint8_t byte) -> std::uint64_t { return std::popcount(byte); });
  }

  [[nodiscard]] const Bytes& bitmap() const { return bitmap_; }

  friend bool operator==(const BlockSet&, const BlockSet&) = default;

 private:
  static std::uint8_t bit(BlockIndex block) { return static_cast<std::uint8_t>(1U << (raw(block) % 8)); }

  Bytes bitmap_;
};

}  // namespace freshet::manifest
