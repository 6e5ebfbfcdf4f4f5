// A row of A is one limb of one word of eight inputs. A column of B is an output's weights for those inputs,
// with their bytes reversed and shifted.
#include "gpu/coding/limb_tensor_kernel.hpp"
#include "gpu/coding/mma.cuh"
#include "gpu/coding/word_tile.cuh"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kWarps = 4;
constexpr unsigned kWarpOutputs = 8;
constexpr unsigned kBlockWords = 16;
constexpr unsigned kStepInputs = 32;
constexpr unsigned kColumns = 36;  // Of a product of 32 bytes by 4. The last stays zero.

using InputTile = WordTile<kBlockWords>;
using Sums = std::uint32_t[kColumns][4];

// Byte i is the weight's byte `column` - i, which byte i of a limb meets in that column.
__device__ std::uint32_t facing_bytes(std::uint32_t weight, unsigned column) {
  unsigned selector = 0;
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) selector |= min(column - i, 4U) << (4 * i);
  return __byte_perm(weight, 0, selector);
}

// A lane brings two of the eight inputs.
__device__ void add_inputs(Sums& sums, const InputTile& front, const InputTile& back, uint2 weights) {
  const unsigned g = threadIdx.x / 4;
  const Scalar32 words[4] = {
      load_word_evenly(front.bytes(), front.stride, g), load_word_evenly(front.bytes(), front.stride, g + 8),
      load_word_evenly(back.bytes(), back.stride, g), load_word_evenly(back.bytes(), back.stride, g + 8)};
#pragma unroll
  for (unsigned column = 0; column < 7; ++column) {
    const uint2 bytes{facing_bytes(weights.x, column), facing_bytes(weights.y, column)};
#pragma unroll
    for (int limb = 0; limb < 8; ++limb) {
      const uint4 rows{words[0][limb], words[1][limb], words[2][limb], words[3][limb]};
      multiply_add(sums[4 * limb + column], rows, bytes);
    }
  }
}

__device__ void write_outputs(const ProductTask& task, const Sums& sums, unsigned first_row) {
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = first_row + 2 * (threadIdx.x % 4) + i % 2;
    const unsigned index = blockIdx.y * kBlockWords + threadIdx.x / 4 + 8 * (i / 2);
    std::uint32_t columns[kColumns];
#pragma unroll
    for (unsigned column = 0; column < kColumns; ++column) columns[column] = sums[column][i];
    const Scalar value = to_scalar(scalar32::reduced(scalar32::join_byte_columns(columns)));
    if (row < task.output_count && index < task.words) {
      store_word(task.outputs + row * task.output_pitch, 32, index, value);
    }
  }
}

// A block takes 16 words of all inputs through shared memory, and a warp eight outputs.
// The grid is (groups of outputs, tiles of words, tasks).
__global__ void __launch_bounds__(kWarps* kWarpThreads, 2) limb_tensor_product(const ProductTask* tasks) {
  __shared__ InputTile tiles[kStepInputs];
  const ProductTask task = tasks[blockIdx.z];
  const unsigned lane = threadIdx.x;
  const unsigned warp = threadIdx.y;
  const unsigned first_row = (blockIdx.x * kWarps + warp) * kWarpOutputs;
  const unsigned first_word = blockIdx.y * kBlockWords;
  if (blockIdx.x * kWarps * kWarpOutputs >= task.output_count || first_word >= task.words) return;
  const std::uint32_t* row_weights =
      task.weights + min(first_row + lane / 4, task.output_count - 1) * task.input_count;

  Sums sums = {};
  for (unsigned first = 0; first < task.input_count; first += kStepInputs) {
    // Four lanes fetch an input. Spare inputs repeat the last, with weights of zero.
    const unsigned slot = warp * kStepInputs / kWarps + lane / 4;
    const DeviceSpan input = task.inputs[min(first + slot, task.input_count - 1)];
    std::uint32_t weights[kStepInputs / 4];
#pragma unroll
    for (unsigned i = 0; i < kStepInputs / 4; ++i) {
      const unsigned j = first + 4 * i + lane % 4;
      weights[i] = j < task.input_count ? row_weights[j] : 0;
    }
    __syncthreads();  // The step before has been read.
    tiles[slot].fetch<4>(input, task.words, first_word, lane % 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    if (first_row >= task.output_count) continue;
#pragma unroll
    for (unsigned i = 0; i < kStepInputs / 4; i += 2) {
      add_inputs(sums, tiles[4 * i + lane % 4], tiles[4 * i + 4 + lane % 4], {weights[i], weights[i + 1]});
    }
  }
  if (first_row < task.output_count) write_outputs(task, sums, first_row);
}

}  // namespace

void launch_limb_tensor_product(StreamHandle stream, const ProductTask* tasks, const ProductExtent& extent) {
  const dim3 grid(blocks_for(extent.most_outputs, kWarps * kWarpOutputs),
                  blocks_for(extent.most_words, kBlockWords), extent.tasks);
  launch_in_background(limb_tensor_product, grid, dim3(kWarpThreads, kWarps), stream, tasks);
  check_launch("limb_tensor_product");
}

}  // namespace freshet::gpu
