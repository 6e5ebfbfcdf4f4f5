// Brings matrices to the card. Reading them is most of the CPU's share of a batch.
#pragma once

#include "core/coding/matrix.hpp"
#include "gpu/device/lane.hpp"

namespace freshet::gpu {

// The cells of several matrices, end to end.
struct CardCoefficients {
  const std::uint32_t* limbs;
  unsigned limbs_each;  // 1 or 8.
};

// With one limb each if they all fit, as a sender's do.
CardCoefficients upload_coefficients(Lane& lane, std::span<const Matrix* const> matrices);

}  // namespace freshet::gpu
