// Brings matrices to the GPU. Reading them is most of the CPU's share of a batch.
#pragma once

#include "core/coding/matrix.hpp"
#include "gpu/device/stream_context.hpp"

namespace freshet::gpu {

// The cells of several matrices, end to end.
struct GpuCoefficients {
  const std::uint32_t* limbs;
  unsigned limbs_each;  // 1 or 8.
};

// With one limb each if they all fit, as a sender's do.
GpuCoefficients upload_coefficients(StreamContext& lane, std::span<const Matrix* const> matrices);

}  // namespace freshet::gpu
