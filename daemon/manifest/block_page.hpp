// A page of block descriptions: a bitmap of the all-zero blocks, then every hash, every digest and, from
// version 2 on, every rolling checksum. If all its blocks are zero it is empty, so that a sparse image has a
// small manifest.
#pragma once

#include <vector>

#include "daemon/base/block_mask.hpp"
#include "daemon/manifest/header.hpp"

namespace freshet::manifest {

class BlockPage {
 public:
  // `page` counts from the first block page.
  BlockPage(const Header& header, std::uint32_t page, ByteView body)
      : group_(*header.group),
        blocks_(blocks_on(header, page)),
        checksum_bytes_(header.is_first_version() ? 0 : sizeof(std::uint64_t)),
        body_(body) {}

  static std::size_t blocks_on(const Header& header, std::uint32_t page);
  static Bytes encode(const std::vector<bool>& zero, ByteView hashes, std::span<const Digest> digests,
                      std::span<const std::uint64_t> checksums);

  // Throws InvalidData. The accessors below are for a page that has passed.
  void validate_contents(std::size_t block_bytes) const;

  [[nodiscard]] bool is_zero(std::size_t block) const {
    return body_.empty() || (body_[block / 8] >> (block % 8) & 1) != 0;
  }
  [[nodiscard]] BlockMask zero_blocks(std::size_t first, std::size_t count) const;
  // These three are not for an empty page.
  [[nodiscard]] ByteView hashes(std::size_t first, std::size_t count) const {
    return body_.subspan(bitmap_bytes() + first * group_.element_bytes(), count * group_.element_bytes());
  }
  [[nodiscard]] Digest digest(std::size_t block) const {
    return load_le<Digest>(&body_[digests_start() + block * sizeof(Digest)]);
  }
  [[nodiscard]] std::uint64_t checksum(std::size_t block) const {
    return load_le<std::uint64_t>(&body_[body_.size() - (blocks_ - block) * sizeof(std::uint64_t)]);
  }

 private:
  [[nodiscard]] std::size_t bitmap_bytes() const { return ceil_div(blocks_, 8); }
  [[nodiscard]] std::size_t digests_start() const {
    return bitmap_bytes() + blocks_ * group_.element_bytes();
  }

  const Group& group_;
  std::size_t blocks_;
  std::size_t checksum_bytes_;
  ByteView body_;
};

}  // namespace freshet::manifest
