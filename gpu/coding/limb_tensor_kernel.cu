// A row of A is an output's weights for eight inputs. A column of B is four bytes of one half of one word
// of each. The two halves are neighbouring columns, so their sums end in the same lane.
#include <cuda_pipeline_primitives.h>

#include "gpu/coding/limb_tensor_kernel.hpp"
#include "gpu/coding/words.cuh"
#include "gpu/device/mma.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kWarps = 4;
constexpr unsigned kThreads = kWarps * kWarpThreads;
constexpr unsigned kBlocksPerMultiprocessor = 2;
constexpr unsigned kBlockOutputs = 32;
constexpr unsigned kTileWords = 16;
constexpr unsigned kStepInputs = 32;
constexpr unsigned kStages = 3;

struct alignas(16) Input {
  const std::uint8_t* data;
  unsigned stride;
};

// Rows are padded against bank conflicts. Spare inputs and outputs repeat the last; the inputs with weights
// of zero.
struct SharedMemory {
  using Step = uint4[kStepInputs][2 * kTileWords + 2];

  Step steps[kStages];
  Input inputs[kMaxLimbTensorInputs];
  std::uint32_t reversed_weights[kBlockOutputs][kMaxLimbTensorInputs + 4];
};
static_assert(sizeof(SharedMemory) <= 99 * 1024, "the least that a GPU from Ampere on has");

#ifdef FRESHET_TENSOR_CORES

constexpr unsigned kHalfColumns = 19;  // Of a product of 16 bytes by 4.
constexpr unsigned kRowTiles = kBlockOutputs / 16;

using Sums = std::uint32_t[kRowTiles][kHalfColumns][4];
using HalfWord = Limbs<4>;

// A warp takes every fourth word of a tile, which puts its loads of source words in different banks.
__device__ unsigned warp_word(unsigned index) { return kWarps * index + threadIdx.x / kWarpThreads; }

__device__ unsigned padded_inputs(const ProductTask& task) {
  return (task.input_count + kStepInputs - 1) / kStepInputs * kStepInputs;
}

__device__ void load_inputs(const ProductTask& task, SharedMemory& shared) {
  for (unsigned j = threadIdx.x; j < padded_inputs(task); j += kThreads) {
    const DeviceSpan input = task.inputs[min(j, task.input_count - 1)];
    shared.inputs[j] = {input.data, word_stride(input, task.words)};
  }
}

__device__ void load_weights(const ProductTask& task, SharedMemory& shared) {
  for (unsigned j = lane_index(); j < padded_inputs(task); j += kWarpThreads) {
#pragma unroll
    for (unsigned i = 0; i < kBlockOutputs; i += kWarps) {
      const unsigned output = i + threadIdx.x / kWarpThreads;
      const unsigned row = min(blockIdx.x * kBlockOutputs + output, task.output_count - 1);
      const std::uint32_t weight =
          j < task.input_count ? __ldg(task.weights + (row * task.input_count + j)) : 0;
      shared.reversed_weights[output][j] = __byte_perm(weight, 0, 0x0123);
    }
  }
}

// Walks over a block's tiles of words and, within each, over its steps of inputs.
class Fetcher {
 public:
  // Starts the copies of the next step, if there is one, as a group that __pipeline_wait_prior awaits.
  __device__ void fetch(const ProductTask& task, const Input* inputs, SharedMemory::Step& step) {
    if (first_word_ < task.words) {
      const unsigned words = min(kTileWords, task.words - first_word_);
#pragma unroll
      for (unsigned i = 0; i < kStepInputs; i += kThreads / kInputLanes) {
        const unsigned slot = i + threadIdx.x / kInputLanes;
        const Input input = inputs[first_input_ + slot];
        const auto* from = reinterpret_cast<const uint4*>(input.data + first_word_ * input.stride);
        const unsigned last = (words * input.stride - 1) / 16;
#pragma unroll
        for (unsigned quad = threadIdx.x % kInputLanes, n = 0; n < 2 * kTileWords; n += kInputLanes) {
          __pipeline_memcpy_async(&step[slot][quad + n], from + min(quad + n, last), 16);
        }
      }
      first_input_ += kStepInputs;
      if (first_input_ >= task.input_count) {
        first_input_ = 0;
        first_word_ += gridDim.y * kTileWords;
      }
    }
    __pipeline_commit();
  }

 private:
  static constexpr unsigned kInputLanes = 16;

  unsigned first_input_ = 0;
  unsigned first_word_ = blockIdx.y * kTileWords;
};

// This lane's half of a word. May read five bytes past it.
__device__ HalfWord load_half(const uint4* tile, unsigned stride) {
  const unsigned half = lane_index() / 4 % 2;
  const unsigned offset = stride * warp_word(lane_index() / 8) + 16 * half;
  const std::uint32_t* aligned = reinterpret_cast<const std::uint32_t*>(tile) + offset / 4;
  HalfWord limbs;
#pragma unroll
  for (int i = 0; i < 4; ++i) limbs[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * offset);
  if (stride < 31 + half) limbs[3] &= 0x00ffffff;
  return limbs;
}

// Bytes `column` - 3 to `column`.
__device__ std::uint32_t window(const HalfWord& limbs, unsigned column) {
  const int at = column / 4;
  if (column % 4 == 3) return limbs[at];
  return __funnelshift_r(at > 0 ? limbs[at - 1] : 0, at < 4 ? limbs[at] : 0, 8 * (column % 4 + 1));
}

__device__ void add_step(Sums& sums, const SharedMemory& shared, const SharedMemory::Step& step,
                         unsigned first_input) {
  const unsigned lane = lane_index();
  const auto half_of = [&](unsigned slot) {
    return load_half(step[slot], shared.inputs[first_input + slot].stride);
  };
#pragma unroll
  for (unsigned first = 0; first < kStepInputs; first += 8) {
    const HalfWord halves[2] = {half_of(first + lane % 4), half_of(first + 4 + lane % 4)};
    uint4 rows[kRowTiles];
#pragma unroll
    for (unsigned tile = 0; tile < kRowTiles; ++tile) {
      rows[tile] = load_fragments(
          &shared.reversed_weights[16 * tile + lane % 16][first_input + first + lane / 16 * 4]);
    }
#pragma unroll
    for (unsigned column = 0; column < kHalfColumns; ++column) {
      const uint2 windows{window(halves[0], column), window(halves[1], column)};
#pragma unroll
      for (unsigned tile = 0; tile < kRowTiles; ++tile) multiply_add(sums[tile][column], rows[tile], windows);
    }
  }
}

// A column's sum stays below 256 * 4 * 255^2 < 2^26.
__device__ void write_outputs(const ProductTask& task, const Sums& sums, unsigned first_word) {
  const unsigned index = first_word + warp_word(threadIdx.x % 4);
#pragma unroll
  for (unsigned i = 0; i < 2 * kRowTiles; ++i) {
    const unsigned row = blockIdx.x * kBlockOutputs + 8 * i + lane_index() / 4;
    std::uint32_t columns[36] = {};
#pragma unroll
    for (unsigned column = 0; column < kHalfColumns; ++column) {
      columns[column] += sums[i / 2][column][i % 2 * 2];
      columns[16 + column] += sums[i / 2][column][i % 2 * 2 + 1];
    }
    const Scalar value = to_scalar(scalar32::reduced(scalar32::join_byte_columns(columns)));
    if (row < task.output_count && index < task.words) {
      store_word(task.outputs + row * task.output_pitch, 32, index, value);
    }
  }
}

#endif

// The grid is (groups of outputs, blocks that share out the tiles, tasks). Later steps arrive while one is
// multiplied, also across tiles.
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    limb_tensor_product(const ProductTask* tasks) {
#ifdef FRESHET_TENSOR_CORES
  extern __shared__ SharedMemory dynamic_memory[];
  SharedMemory& shared = dynamic_memory[0];
  const ProductTask task = tasks[blockIdx.z];
  if (blockIdx.x * kBlockOutputs >= task.output_count) return;

  load_inputs(task, shared);
  __syncthreads();
  Fetcher fetcher;
#pragma unroll 1
  for (unsigned stage = 0; stage + 1 < kStages; ++stage)
    fetcher.fetch(task, shared.inputs, shared.steps[stage]);
  load_weights(task, shared);

  unsigned spent = kStages - 1;
  for (unsigned word = blockIdx.y * kTileWords; word < task.words; word += gridDim.y * kTileWords) {
    Sums sums = {};
    for (unsigned input = 0; input < task.input_count; input += kStepInputs) {
      __pipeline_wait_prior(kStages - 2);
      __syncthreads();
      fetcher.fetch(task, shared.inputs, shared.steps[spent]);
      spent = (spent + 1) % kStages;
      add_step(sums, shared, shared.steps[spent], input);
    }
    write_outputs(task, sums, word);
  }
#endif
}

}  // namespace

void launch_limb_tensor_product(StreamHandle stream, const GpuFacts& gpu, const ProductTask* tasks,
                                const ProductExtent& extent) {
  const std::size_t blocks = kBlocksPerMultiprocessor * gpu.multiprocessors;
  const dim3 grid(blocks_for(extent.most_outputs, kBlockOutputs),
                  extent.blocks_along_words(kBlockOutputs, kTileWords, blocks), extent.tasks);
  launch_in_background(limb_tensor_product, grid, kThreads, stream, tasks, sizeof(SharedMemory));
  check_launch("limb_tensor_product");
}

}  // namespace freshet::gpu
