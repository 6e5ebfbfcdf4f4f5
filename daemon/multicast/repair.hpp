// A repair is a linear combination of all the slices of a batch, so it mends any one that a receiver lost.
#pragma once

#include <functional>
#include <map>

#include "core/backend/backend.hpp"
#include "daemon/multicast/layout.hpp"

namespace freshet::multicast {

using SliceMask = std::bitset<kMaxIndices>;

// The repairs with the indices from `first_index` on, end to end.
Bytes make_repairs(const Layout& layout, const Batch& batch, const Payloads& blocks, std::size_t first_index,
                   std::size_t count);

// What has come of a batch.
struct PartialBatch {
  Batch batch;
  std::vector<PayloadDraft> blocks;
  SliceMask missing;
  std::map<std::size_t, Bytes> repairs;  // By index. Their words are below q.

  [[nodiscard]] bool is_whole(const Layout& layout, std::size_t block) const;
  // Whether a block that has a hole is wanted.
  [[nodiscard]] bool lacks_any(const Layout& layout, const std::function<bool(BlockIndex)>& is_wanted) const;
};

// Takes one repair for each missing slice, and fills those slices in. Returns the blocks that had one, or
// nothing if the repairs are dependent. For m of n slices it costs m * n narrow products a word, and m^3 in
// all for the inverse. Throws InvalidData if the result cannot be source data.
std::vector<Block> apply_repairs(const Layout& layout, const PartialBatch& partial);

}  // namespace freshet::multicast
