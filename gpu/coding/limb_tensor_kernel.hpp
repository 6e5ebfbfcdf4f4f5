// The product with weights of one limb, on tensor cores.
//
// A limb of a word times a weight is a convolution of four bytes with four, so it adds to seven columns of
// the output word. One product of byte matrices gives one of the seven, summed over eight inputs.
#pragma once

#include "gpu/coding/product_task.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// For coded outputs, and under the conditions of launch_tensor_product.
void launch_limb_tensor_product(StreamHandle stream, const ProductTask* tasks, const ProductExtent& extent);

}  // namespace freshet::gpu
