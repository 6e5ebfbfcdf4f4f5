#include "gpu/coding/combine_kernel.hpp"
#include "gpu/coding/word_tile.cuh"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kWarps = 8;
constexpr unsigned kStepInputs = kWarpThreads;

// The weights of one input in the outputs of one warp.
template <int WeightLimbs, unsigned Rows>
struct alignas(16) WeightColumn {
  Limbs<WeightLimbs> of_row[Rows];
};

// A block takes 32 words of all inputs through shared memory. A thread sums one word of `Rows` outputs.
// The grid is (groups of outputs, tiles of words, tasks): neighbouring blocks read the same inputs.
template <int WeightLimbs, unsigned Rows>
__global__ void __launch_bounds__(kWarps* kWarpThreads, 2) combine(const ProductTask* tasks) {
  __shared__ WordTile<kWarpThreads> tiles[kStepInputs];
  __shared__ WeightColumn<WeightLimbs, Rows> columns[kWarps][kStepInputs];
  const ProductTask task = tasks[blockIdx.z];
  const unsigned lane = threadIdx.x;
  const unsigned warp = threadIdx.y;
  const unsigned first_row = (blockIdx.x * kWarps + warp) * Rows;
  const unsigned first_word = blockIdx.y * kWarpThreads;
  if (blockIdx.x * kWarps * Rows >= task.output_count || first_word >= task.words) return;
  const auto* weights = reinterpret_cast<const Limbs<WeightLimbs>*>(task.weights);

  WeightedSum<WeightLimbs> sums[Rows];
  for (unsigned first = 0; first < task.input_count; first += kStepInputs) {
    const unsigned count = min(kStepInputs, task.input_count - first);
    DeviceSpan inputs[kStepInputs / kWarps];
#pragma unroll
    for (unsigned i = 0; i < kStepInputs / kWarps; ++i) {
      inputs[i] = task.inputs[first + min(i * kWarps + warp, count - 1)];
    }
    WeightColumn<WeightLimbs, Rows> column;
#pragma unroll
    for (unsigned r = 0; r < Rows; ++r) {
      const unsigned row = min(first_row + r, task.output_count - 1);  // Spare rows repeat the last.
      column.of_row[r] = weights[row * task.input_count + first + min(lane, count - 1)];
    }
    __syncthreads();  // The step before has been read.
#pragma unroll
    for (unsigned i = 0; i < kStepInputs / kWarps; ++i) {
      const unsigned j = i * kWarps + warp;
      if (j < count) tiles[j].template fetch<kWarpThreads>(inputs[i], task.words, first_word, lane);
    }
    columns[warp][lane] = column;
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    if (first_row >= task.output_count) continue;
#pragma unroll 1
    for (unsigned j = 0; j < count; ++j) {
      column = columns[warp][j];
      const Scalar32 word = load_word(tiles[j].bytes(), tiles[j].stride, lane);
#pragma unroll
      for (unsigned r = 0; r < Rows; ++r) sums[r].add(word, column.of_row[r]);
    }
  }

  const unsigned index = first_word + lane;
#pragma unroll
  for (unsigned r = 0; r < Rows; ++r) {
    const unsigned row = first_row + r;
    if (row >= task.output_count || index >= task.words) break;
    std::uint8_t* output = task.outputs + row * task.output_pitch;
    if (!store_word(output, task.output_stride, index, sums[r].reduce())) task.cut_short[row] = true;
  }
}

}  // namespace

template <int WeightLimbs>
void launch_combine(StreamHandle stream, const ProductTask* tasks, const ProductExtent& extent) {
  constexpr unsigned kRows = WeightLimbs == 1 ? 4 : 1;
  const dim3 grid(blocks_for(extent.most_outputs, kWarps * kRows),
                  blocks_for(extent.most_words, kWarpThreads), extent.tasks);
  launch_in_background(combine<WeightLimbs, kRows>, grid, dim3(kWarpThreads, kWarps), stream, tasks);
  check_launch("combine");
}

template void launch_combine<1>(StreamHandle, const ProductTask*, const ProductExtent&);
template void launch_combine<8>(StreamHandle, const ProductTask*, const ProductExtent&);

}  // namespace freshet::gpu
