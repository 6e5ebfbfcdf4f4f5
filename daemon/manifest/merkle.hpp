// A SHA-256 tree over pages. Leaves and nodes are hashed apart; an odd node moves up unchanged.
#pragma once

#include <span>
#include <vector>

#include "core/util/bytes.hpp"

namespace freshet::manifest {

class MerkleTree {
 public:
  explicit MerkleTree(std::span<const Bytes> pages);  // At least one.

  [[nodiscard]] const Digest& root() const { return levels_.back().front(); }
  // The siblings' digests, from the leaf up.
  [[nodiscard]] Bytes proof(std::size_t page) const;

 private:
  std::vector<std::vector<Digest>> levels_;
};

bool is_merkle_page(const Digest& root, std::size_t pages, std::size_t index, ByteView page, ByteView proof);

}  // namespace freshet::manifest
