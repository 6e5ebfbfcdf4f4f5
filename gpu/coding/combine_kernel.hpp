// The product on the integer units of any GPU.
#pragma once

#include "gpu/coding/product_task.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// For weights of one limb and of eight.
template <int WeightLimbs>
void launch_combine(StreamHandle stream, const ProductTask* tasks, const ProductExtent& extent);

}  // namespace freshet::gpu
