#include "daemon/manifest/block_page.hpp"

#include "core/digest/parsha256.hpp"

namespace freshet::manifest {

std::size_t BlockPage::blocks_on(const Header& header, std::uint32_t page) {
  const std::uint64_t per_page = header.blocks_per_page();
  return std::min(per_page, header.geometry.blocks() - page * per_page);
}

Bytes BlockPage::encode(const std::vector<bool>& zero, ByteView hashes, std::span<const Digest> digests,
                        std::span<const std::uint64_t> checksums) {
  if (std::ranges::find(zero, false) == zero.end()) return {};
  Bytes body(ceil_div(zero.size(), 8));
  for (std::size_t block = 0; block < zero.size(); ++block) {
    if (zero[block]) body[block / 8] |= static_cast<std::uint8_t>(1U << (block % 8));
  }
  append(body, hashes);
  for (const Digest& digest : digests) append(body, digest);
  for (const std::uint64_t checksum : checksums) {
    body.resize(body.size() + sizeof checksum);
    store_le(&body[body.size() - sizeof checksum], checksum);
  }
  return body;
}

// The engine asks this for every pick, and most generations have none.
BlockMask BlockPage::zero_blocks(std::size_t first, std::size_t count) const {
  BlockMask zero;
  if (!body_.empty() && is_all_zero(body_.first(ceil_div(first + count, 8)).subspan(first / 8))) return zero;
  for (std::size_t block = 0; block < count; ++block) zero[block] = is_zero(first + block);
  return zero;
}

void BlockPage::validate_contents(std::size_t block_bytes) const {
  if (body_.empty()) return;
  validate(body_.size() == digests_start() + blocks_ * (sizeof(Digest) + checksum_bytes_),
           "a block page has the wrong length");
  const Bytes identity = group_.identity();
  const Digest zero_digest = parsha256(Bytes(block_bytes), kBlockDigestParams);
  Bytes other_hashes;
  for (std::size_t block = 0; block < blocks_; ++block) {
    // Zero blocks count as checked without ever being sent, so what describes them must be true.
    if (is_zero(block)) {
      validate(std::ranges::equal(hashes(block, 1), identity), "a zero block's hash is not the identity");
      validate(digest(block) == zero_digest, "a zero block has the digest of other data");
    } else {
      append(other_hashes, hashes(block, 1));
    }
  }
  validate(group_.are_elements(other_hashes), "a block's hash is not an element of the group");
}

}  // namespace freshet::manifest
