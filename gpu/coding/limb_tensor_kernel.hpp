// The product with weights of one limb, on tensor cores.
//
// Byte column c of a word times a weight is the dot product of the word's bytes c - 3 to c with the weight's
// bytes in reverse. One product of byte matrices gives one such column, summed over eight inputs.
#pragma once

#include "gpu/coding/product_task.hpp"
#include "gpu/device/gpu_facts.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// A thread block keeps its weights in shared memory. No generation has more blocks.
inline constexpr unsigned kMaxLimbTensorInputs = 256;

// For coded outputs, and a GPU with tensor kernels.
void launch_limb_tensor_product(StreamHandle stream, const GpuFacts& gpu, const ProductTask* tasks,
                                const ProductExtent& extent);

}  // namespace freshet::gpu
