#pragma once

#include "core/coding/subspace.hpp"

namespace freshet {

// Calls `visit` with each block of the mask, in rising order.
template <class Visit>
void for_each_block(const BlockMask& mask, Visit visit) {
  for (std::size_t block = 0, left = mask.count(); left > 0; ++block) {
    if (!mask[block]) continue;
    visit(block);
    --left;
  }
}

inline BlockMask first_blocks(std::size_t count) { return ~BlockMask{} >> (kMaxGenerationBlocks - count); }

}  // namespace freshet
