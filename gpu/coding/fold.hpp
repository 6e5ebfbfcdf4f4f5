// Backend::fold. It runs for every batch of a fast transfer, so it makes only three launches.
#pragma once

#include "core/backend/backend.hpp"
#include "gpu/coding/fold_kernel.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

void write_fold_weights(std::span<const Scalar> weights, std::span<FoldWeight> out);

// The sum is in host memory.
Pending<Folded> fold(Device& device, const FoldJob& job);

}  // namespace freshet::gpu
