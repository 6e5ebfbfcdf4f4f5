// Multiplies payloads by weights that are on the GPU, with the kernel that suits both.
#pragma once

#include "core/backend/backend.hpp"
#include "gpu/coding/coefficients.hpp"
#include "gpu/device/pipeline.hpp"

namespace freshet::gpu {

// Whether products go to tensor cores, where the GPU has them.
enum class TensorCores { kUse, kAvoid };

struct Product {
  std::span<const PayloadRef> inputs;
  std::size_t words;
  std::size_t outputs;
};

// `weights` has a row for each output of each product; one limb each is for coded outputs only.
// Fills one of `results` for each product. The Finish makes null any output that does not fit its stride.
Finish enqueue_products(StreamContext& lane, std::span<const Product> products, GpuCoefficients weights,
                        std::size_t output_stride, TensorCores tensor_cores, std::span<Payloads> results);

}  // namespace freshet::gpu
