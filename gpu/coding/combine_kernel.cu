#include "gpu/coding/combine_kernel.hpp"
#include "gpu/coding/words.cuh"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kThreads = 128;

// A thread takes one word of `Rows` outputs, so that each input word that it loads serves them all.
// The grid is (groups of outputs, tiles of words, tasks): neighbouring blocks read the same inputs.
template <int WeightLimbs, unsigned Rows>
__global__ void __launch_bounds__(kThreads) combine(const CombineTask<WeightLimbs>* tasks) {
  const CombineTask<WeightLimbs> task = tasks[blockIdx.z];
  const unsigned first_row = blockIdx.x * Rows;
  const unsigned index = blockIdx.y * kThreads + threadIdx.x;
  if (first_row >= task.output_count || index >= task.words) return;

  WeightedSum<WeightLimbs> sums[Rows];
  for (unsigned j = 0; j < task.input_count; ++j) {
    const CardSpan input = task.inputs[j];
    const Limbs<8> word = load_word(input.data, word_stride(input, task.words), index);
#pragma unroll
    for (unsigned r = 0; r < Rows; ++r) {
      const unsigned row = min(first_row + r, task.output_count - 1);  // Spare rows repeat the last.
      sums[r].add(word, task.weights[row * task.input_count + j]);
    }
  }

#pragma unroll
  for (unsigned r = 0; r < Rows; ++r) {
    const unsigned row = first_row + r;
    if (row >= task.output_count) break;
    std::uint8_t* output = task.outputs + row * task.output_pitch;
    if (!store_word(output, task.output_stride, index, sums[r].reduce())) task.cut_short[row] = true;
  }
}

}  // namespace

template <int WeightLimbs>
void launch_combine(StreamHandle stream, const CombineTask<WeightLimbs>* tasks, const CombineExtent& extent) {
  constexpr unsigned kRows = WeightLimbs == 1 ? 4 : 2;
  const dim3 grid(blocks_for(extent.most_outputs, kRows), blocks_for(extent.most_words, kThreads),
                  extent.tasks);
  combine<WeightLimbs, kRows><<<grid, kThreads, 0, stream>>>(tasks);
  check_launch("combine");
}

template void launch_combine(StreamHandle, const CombineTask<1>*, const CombineExtent&);
template void launch_combine(StreamHandle, const CombineTask<8>*, const CombineExtent&);

}  // namespace freshet::gpu
