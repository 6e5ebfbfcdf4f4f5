#pragma once

#include "core/digest/parsha256_shape.hpp"
#include "core/util/bytes.hpp"
#include "core/util/cpu_features.hpp"

namespace freshet {

// The block digest of manifest version 1. docs/performance.md has the measurements behind T.
inline constexpr ParshaParams kBlockDigestParams{.max_height = 6, .iv_bits = 0};

// Throws Error for a T or l that PARSHA-256 does not have.
void check_parsha_params(ParshaParams params);

// The length step takes the true length even for a message shorter than the smallest tree, where the
// paper, read literally, lets M collide with M || 00.
Digest parsha256(ByteView message, ParshaParams params, Isa isa = best_isa());

}  // namespace freshet
