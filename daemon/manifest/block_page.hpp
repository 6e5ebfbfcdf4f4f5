// A page of block descriptions: a bitmap of the all-zero blocks, then every hash, then every digest. If all
// its blocks are zero it is empty, so that a sparse image has a small manifest.
#pragma once

#include <vector>

#include "daemon/manifest/header.hpp"

namespace freshet::manifest {

class BlockPage {
 public:
  // `page` counts from the first block page.
  BlockPage(const Header& header, std::uint32_t page, ByteView body)
      : group_(*header.group), blocks_(blocks_on(header, page)), body_(body) {}

  static std::size_t blocks_on(const Header& header, std::uint32_t page);
  static Bytes encode(const std::vector<bool>& zero, ByteView hashes, std::span<const Digest> digests);

  // Throws InvalidData. The accessors below are for a page that has passed.
  void validate_contents(std::size_t block_bytes) const;

  [[nodiscard]] bool is_zero(std::size_t block) const {
    return body_.empty() || (body_[block / 8] >> (block % 8) & 1) != 0;
  }
  // These two are not for an empty page.
  [[nodiscard]] ByteView hashes(std::size_t first, std::size_t count) const {
    return body_.subspan(bitmap_bytes() + first * group_.element_bytes(), count * group_.element_bytes());
  }
  [[nodiscard]] Digest digest(std::size_t block) const {
    return load_le<Digest>(&body_[body_.size() - (blocks_ - block) * sizeof(Digest)]);
  }

 private:
  [[nodiscard]] std::size_t bitmap_bytes() const { return ceil_div(blocks_, 8); }

  const Group& group_;
  std::size_t blocks_;
  ByteView body_;
};

}  // namespace freshet::manifest
