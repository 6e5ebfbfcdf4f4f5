// The product with full-width weights, on tensor cores.
//
// A word x is the sum of its bytes x_k * 256^k, so a * x is the sum of x_k * (a * 256^k mod q). Each weight a
// is expanded into the 32 x 32 bytes of those multiples, and the payloads' raw bytes are the other operand of
// a matrix product of bytes. That leaves 32 column sums for each output word, to be carried and reduced once.
#pragma once

#include "core/util/bytes.hpp"
#include "gpu/coding/product_task.hpp"
#include "gpu/device/gpu_facts.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// A column sum stays below 1024 * 32 * 255^2 < 2^31.
inline constexpr std::size_t kMaxTensorInputs = 1024;

// Weights are expanded for whole groups of outputs and whole steps of inputs.
inline constexpr unsigned kTensorGroupOutputs = 8;
inline constexpr unsigned kTensorStepInputs = 2;

constexpr std::size_t expanded_bytes(std::size_t outputs, std::size_t inputs) {
  return ceil_div(outputs, kTensorGroupOutputs) * kTensorGroupOutputs * ceil_div(inputs, kTensorStepInputs) *
         kTensorStepInputs * 32 * 32;
}

struct TensorTask {
  ProductTask product;
  std::uint8_t* expanded;  // Scratch.
};

// For a GPU with tensor kernels.
void launch_tensor_product(StreamHandle stream, const GpuFacts& gpu, const TensorTask* tasks,
                           const ProductExtent& extent);

}  // namespace freshet::gpu
