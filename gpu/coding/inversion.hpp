// The weights that turn a generation's packets into its wanted blocks, worked out on the GPU.
#pragma once

#include "core/backend/backend.hpp"
#include "gpu/coding/coefficients.hpp"

namespace freshet::gpu {

struct Inverses {
  const std::uint32_t* weights;    // The wanted rows of each job's inverse, end to end, in cells of 8 limbs.
  std::span<const bool> singular;  // For each job, once the lane has waited. Its weights are then undefined.
};

// At least one job. `vectors` holds their matrices.
Inverses enqueue_inversions(StreamContext& lane, std::span<const DecodeJob> jobs, GpuCoefficients vectors);

// The GPU memory that a job takes.
std::size_t inversion_bytes(const DecodeJob& job);

}  // namespace freshet::gpu
