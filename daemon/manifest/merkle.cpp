#include "daemon/manifest/merkle.hpp"

#include "core/digest/sha256.hpp"

namespace freshet::manifest {
namespace {

constexpr std::array<std::uint8_t, 1> kLeafMark{0};
constexpr std::array<std::uint8_t, 1> kNodeMark{1};

Digest leaf(ByteView page) { return sha256_of_parts({kLeafMark, page}); }
Digest node(ByteView left, ByteView right) { return sha256_of_parts({kNodeMark, left, right}); }

}  // namespace

MerkleTree::MerkleTree(std::span<const Bytes> pages) : levels_(1) {
  require(!pages.empty(), "a manifest has a page");
  for (const Bytes& page : pages) levels_.back().push_back(leaf(page));
  while (levels_.back().size() > 1) {
    const std::vector<Digest>& below = levels_.back();
    std::vector<Digest> above;
    for (std::size_t i = 0; i < below.size(); i += 2) {
      above.push_back(i + 1 < below.size() ? node(below[i], below[i + 1]) : below[i]);
    }
    levels_.push_back(std::move(above));
  }
}

Bytes MerkleTree::proof(std::size_t page) const {
  Bytes siblings;
  for (const std::vector<Digest>& level : levels_) {
    if ((page ^ 1) < level.size()) append(siblings, level[page ^ 1]);
    page /= 2;
  }
  return siblings;
}

bool is_merkle_page(const Digest& root, std::size_t pages, std::size_t index, ByteView page, ByteView proof) {
  if (index >= pages) return false;
  Digest digest = leaf(page);
  for (std::size_t width = pages; width > 1; width = (width + 1) / 2, index /= 2) {
    if ((index ^ 1) >= width) continue;
    if (proof.size() < sizeof(Digest)) return false;
    const ByteView sibling = proof.first(sizeof(Digest));
    proof = proof.subspan(sizeof(Digest));
    digest = index % 2 == 0 ? node(digest, sibling) : node(sibling, digest);
  }
  return proof.empty() && digest == root;
}

}  // namespace freshet::manifest
