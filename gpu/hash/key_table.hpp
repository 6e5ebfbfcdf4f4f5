// What a group brings to hashing on the card: the precomputed powers of one key's generators.
#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/card_span.hpp"
#include "gpu/device/pipeline.hpp"

namespace freshet::gpu {

// Immutable once built, so lanes share it.
class KeyTable {
 public:
  virtual ~KeyTable() = default;

  // Its Finish writes the hashes of `count` payloads, which are on the card, end to end.
  virtual Finish enqueue_hashes(Lane& lane, const CardSpan* payloads, std::size_t count,
                                MutableBytes hashes) const = 0;

  // Its Finish sets `equal` to whether the one payload `sum` hashes to the equation's right-hand side.
  virtual Finish enqueue_comparison(Lane& lane, const CardSpan* sum, const HashEquation& equation,
                                    bool& equal) const = 0;
};

// How to size and build one group's tables. Wider windows are faster, and larger.
struct TableRecipe {
  GroupId group;
  std::size_t (*bytes)(std::size_t words, unsigned window_bits);
  std::shared_ptr<const KeyTable> (*build)(Device& device, const HashKey& key, unsigned window_bits);
};

extern const TableRecipe kRistrettoRecipe;

}  // namespace freshet::gpu
