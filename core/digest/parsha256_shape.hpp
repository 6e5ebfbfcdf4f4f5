// The tree that PARSHA-256 (Pal and Sarkar, FSE 2003) runs for a message, for the host and for kernels.
#pragma once

#include <cstdint>

#include "core/util/portability.hpp"

namespace freshet {

// The digest does not cover these, so a format fixes them and never reads them from data.
struct ParshaParams {
  unsigned max_height;  // T, at least 1.
  unsigned iv_bits;     // l: 0, 128 or 256.
};

struct ParshaShape {
  std::uint64_t leaf_bytes;    // A: message bytes in a leaf step. An inner step takes 32.
  unsigned height;             // t. At 0 the message fits one leaf step, and the rest is unused.
  std::uint64_t inner_lanes;   // H. There are as many leaf lanes.
  std::uint64_t full_rounds;   // q
  std::uint64_t last_leaves;   // b: leaf lanes at work in the partial round.
  std::uint64_t padded_bytes;  // With the zeros at the end.

  static FRESHET_HD ParshaShape of(std::uint64_t length, ParshaParams params) {
    const std::uint64_t leaf = 96 - params.iv_bits / 8;
    if (length <= leaf) return {leaf, 0, 0, 0, 0, leaf};
    const std::uint64_t unit = leaf + 32;
    unsigned height = 1;
    while (height < params.max_height && (unit << (height + 1)) - 32 <= length) ++height;
    const std::uint64_t bare_tree = (unit << height) - 32;
    const std::uint64_t units = length > bare_tree ? (length - bare_tree + unit - 1) / unit : 0;
    const std::uint64_t inner = std::uint64_t{1} << (height - 1);
    const std::uint64_t rounds = units == 0 ? 0 : (units - 1) / inner;
    return {leaf, height, inner, rounds, units - rounds * inner, bare_tree + units * unit};
  }
};

}  // namespace freshet
