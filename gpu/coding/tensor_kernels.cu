// A row of A is a word, byte by byte. The order of the columns is ours to choose, because `expand` writes B:
// eight tiles of columns make a pair of outputs, and the 16 sums that lane 4 g + t holds in a row of them are
// half t % 2 of output t / 2.
#include "gpu/coding/mma.cuh"
#include "gpu/coding/tensor_kernels.hpp"
#include "gpu/coding/word_tile.cuh"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kPairs = kTensorGroupOutputs / 2;
constexpr unsigned kPairTiles = 8;
constexpr unsigned kWarpWords = 16;
constexpr unsigned kBlockWords = 128;
constexpr unsigned kThreads = kBlockWords / kWarpWords * kWarpThreads;
constexpr unsigned kExpandThreads = 4 * kTensorGroupOutputs * kTensorStepInputs;

// Steps in shared memory at once. Every GPU from Ampere on has room for two.
constexpr unsigned kHopperStages = 4;
constexpr unsigned kMinStages = 2;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr unsigned kStages = kHopperStages;
#else
constexpr unsigned kStages = kMinStages;
#endif

// B for one step of inputs and one group of outputs.
struct ExpandedStep {
  ColumnTile tiles[kTensorStepInputs][kPairs][kPairTiles];
};
static_assert(sizeof(ExpandedStep) == expanded_bytes(1, 1));
constexpr unsigned kExpandedQuads = sizeof(ExpandedStep) / sizeof(uint4);

using InputTile = WordTile<kBlockWords, true>;

struct alignas(128) Step {
  ExpandedStep weights;
  InputTile inputs[kTensorStepInputs];
};
static_assert(kMinStages * sizeof(Step) <= 99 * 1024);

union SharedMemory {
  Step steps[kStages];
  uint4 outputs[kTensorGroupOutputs][2 * kBlockWords];
};

using Sums = std::uint32_t[kPairs][kPairTiles][4];

__device__ unsigned step_count(const ProductTask& task) {
  return (task.input_count + kTensorStepInputs - 1) / kTensorStepInputs;
}

// Byte `index` of four values.
__device__ std::uint32_t gather_bytes(const Scalar32 (&values)[4], unsigned index) {
  const unsigned limb = index / 4;
  const unsigned selector = index % 4 | (index % 4 + 4) << 4;
  return __byte_perm(__byte_perm(values[0][limb], values[1][limb], selector),
                     __byte_perm(values[2][limb], values[3][limb], selector), 0x5410);
}

// Four threads to a weight. The grid is (steps of inputs, groups of outputs, tasks); the padding is zero.
__global__ void __launch_bounds__(kExpandThreads) expand(const TensorTask* tasks) {
  __shared__ ExpandedStep step;
  const auto [task, expanded] = tasks[blockIdx.z];
  if (blockIdx.x >= step_count(task) || blockIdx.y * kTensorGroupOutputs >= task.output_count) return;
  const unsigned t = threadIdx.x;
  const unsigned row = blockIdx.y * kTensorGroupOutputs + threadIdx.y;
  const unsigned input = blockIdx.x * kTensorStepInputs + threadIdx.z;

  Scalar32 weight{};
  if (row < task.output_count && input < task.input_count) {
    weight = reinterpret_cast<const Scalar32*>(task.weights)[row * task.input_count + input];
  }
  // Writes first * 256^i, for the four bytes i that lanes with this t hold of that half of a word.
  const auto write_multiples = [&](const Scalar32& first, unsigned half) {
    Scalar32 multiples[4];
    multiples[0] = first;
#pragma unroll
    for (int i = 1; i < 4; ++i) multiples[i] = scalar32::times_256(multiples[i - 1]);
    ColumnTile* tiles = step.tiles[threadIdx.z][threadIdx.y / 2];
#pragma unroll
    for (unsigned byte = 0; byte < 32; ++byte) {
      uint4& column = tiles[byte % 16 / 2].halves[half][threadIdx.y % 2 * 4 + byte / 16 * 2 + byte % 2];
      reinterpret_cast<std::uint32_t*>(&column)[t] = gather_bytes(multiples, byte);
    }
  };
  // Two calls, not a loop: nvcc 13.0 merges two braced temporaries that are the arms of one conditional.
  const Scalar32 shifted = scalar32::product(weight, {{t == 0, t == 1, t == 2, t == 3, 0, 0, 0, 0}});
  write_multiples(shifted, 0);
  write_multiples(scalar32::product(shifted, {{0, 0, 0, 0, 1, 0, 0, 0}}), 1);
  __syncthreads();

  auto* to =
      reinterpret_cast<uint4*>(expanded) + (blockIdx.y * step_count(task) + blockIdx.x) * kExpandedQuads;
  const unsigned thread = (threadIdx.z * kTensorGroupOutputs + threadIdx.y) * 4 + t;
#pragma unroll
  for (unsigned i = 0; i < kExpandedQuads; i += kExpandThreads) {
    to[i + thread] = reinterpret_cast<const uint4*>(&step)[i + thread];
  }
}

// This lane's share of its warp's words.
__device__ uint4 load_rows(const InputTile& tile) {
  const unsigned lane = threadIdx.x % kWarpThreads;
  const unsigned first_word = threadIdx.x / kWarpThreads * kWarpWords;
  if (tile.stride == 32) {
    return load_fragments(tile.quads + InputTile::swizzled(2 * (first_word + lane % 16) + lane / 16));
  }
  const unsigned offset = 31 * (first_word + lane / 4) + 4 * (lane % 4);
  const auto limb = [&](unsigned bytes_on) {
    const auto* aligned = reinterpret_cast<const std::uint32_t*>(tile.quads) + offset / 4 + bytes_on / 4;
    return __funnelshift_r(aligned[0], aligned[1], 8 * offset);
  };
  const std::uint32_t in_word = lane % 4 == 3 ? 0x00ffffff : 0xffffffff;
  return {limb(0), limb(8 * 31), limb(16) & in_word, limb(8 * 31 + 16) & in_word};
}

__device__ void settle_all(Sums& sums) {
#pragma unroll
  for (unsigned i = 0; i < kPairs * kPairTiles * 4; ++i) settle(sums[i / 32][i / 4 % 8][i % 4]);
}

// `meanwhile` starts copies that overlap the products.
template <class Meanwhile>
__device__ void add_step(Sums& sums, const Step& step, Meanwhile meanwhile) {
  uint4 rows[kTensorStepInputs];
#pragma unroll
  for (unsigned j = 0; j < kTensorStepInputs; ++j) rows[j] = load_rows(step.inputs[j]);
  if (!kProductsRunInBackground) meanwhile();
  settle_all(sums);
  begin_products();
#pragma unroll
  for (unsigned j = 0; j < kTensorStepInputs; ++j) {
#pragma unroll
    for (unsigned pair = 0; pair < kPairs; ++pair)
      multiply_add(sums[pair], rows[j], step.weights.tiles[j][pair]);
  }
  commit_products();
  if (kProductsRunInBackground) meanwhile();
  await_products();
  settle_all(sums);
}

// Two neighbouring lanes each hold half of two words. They trade, and the even lane finishes the upper row.
__device__ Scalar32 finish_word(const std::uint32_t (&sums)[kPairTiles][4], bool odd) {
  Limbs<5> halves[2];
#pragma unroll
  for (unsigned row = 0; row < 2; ++row) {
    std::uint32_t columns[16];
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) columns[i] = sums[i / 2][2 * row + i % 2];
    halves[row] = scalar32::join_byte_columns(columns);
  }
  Limbs<5> low;
  Limbs<9> word{};
#pragma unroll
  for (int i = 0; i < 5; ++i) {
    const std::uint32_t traded = __shfl_xor_sync(~0U, odd ? halves[0][i] : halves[1][i], 1);
    low[i] = odd ? traded : halves[0][i];
    word[4 + i] = odd ? halves[1][i] : traded;
  }
  add_into(word, low);
  return scalar32::reduced(word);
}

// Through shared memory, so that words of 31 bytes leave in whole lines.
__device__ void write_outputs(const ProductTask& task, const Sums& sums, SharedMemory& shared) {
  const unsigned first_row = blockIdx.x * kTensorGroupOutputs;
  const unsigned rows = min(kTensorGroupOutputs, task.output_count - first_row);
  const unsigned first_word = blockIdx.y * kBlockWords;
  const unsigned words = min(kBlockWords, task.words - first_word);

  const unsigned t = threadIdx.x % 4;
  const unsigned index = threadIdx.x / kWarpThreads * kWarpWords + threadIdx.x % kWarpThreads / 4 + t % 2 * 8;
#pragma unroll
  for (unsigned pair = 0; pair < kPairs; ++pair) {
    const unsigned row = 2 * pair + t / 2;
    auto* tile = reinterpret_cast<std::uint8_t*>(shared.outputs[row]);
    const bool fits =
        store_word(tile, task.output_stride, index, to_scalar(finish_word(sums[pair], t % 2 != 0)));
    if (!fits && row < rows && index < words) task.cut_short[first_row + row] = true;
  }
  __syncthreads();

  static_assert(kThreads == 2 * kBlockWords);
  if (16 * threadIdx.x >= words * task.output_stride) return;
  for (unsigned row = 0; row < rows; ++row) {
    std::uint8_t* to = task.outputs + (first_row + row) * task.output_pitch + first_word * task.output_stride;
    reinterpret_cast<uint4*>(to)[threadIdx.x] = shared.outputs[row][threadIdx.x];
  }
}

// A warp takes 16 words of a group of outputs. Later steps of inputs arrive while one is multiplied.
// The grid is (groups of outputs, tiles of words, tasks).
__global__ void __launch_bounds__(kThreads, 1) tensor_product(const TensorTask* tasks) {
  extern __shared__ SharedMemory dynamic_memory[];
  SharedMemory& shared = dynamic_memory[0];
  const ProductTask task = tasks[blockIdx.z].product;
  const unsigned first_word = blockIdx.y * kBlockWords;
  if (blockIdx.x * kTensorGroupOutputs >= task.output_count || first_word >= task.words) return;
  const unsigned steps = step_count(task);
  const uint4* expanded = reinterpret_cast<const uint4*>(tasks[blockIdx.z].expanded) +
                          blockIdx.x * steps * kExpandedQuads + threadIdx.x;

  // Spare inputs repeat the last, and meet weights of zero.
  constexpr unsigned kInputThreads = kThreads / kTensorStepInputs;
  const unsigned slot = threadIdx.x / kInputThreads;
  const auto input_of = [&](unsigned step) {
    return task.inputs[min(step * kTensorStepInputs + slot, task.input_count - 1)];
  };
  DeviceSpan next_input = input_of(0);
  const auto fetch = [&](unsigned step) {
    if (step < steps) {
      Step& to = shared.steps[step % kStages];
      to.inputs[slot].fetch<kInputThreads>(next_input, task.words, first_word, threadIdx.x % kInputThreads);
      next_input = input_of(step + 1);
#pragma unroll
      for (unsigned i = 0; i < kExpandedQuads; i += kThreads) {
        __pipeline_memcpy_async(reinterpret_cast<uint4*>(&to.weights) + i + threadIdx.x,
                                expanded + step * kExpandedQuads + i, 16);
      }
    }
    __pipeline_commit();
  };

  Sums sums = {};
  for (unsigned step = 0; step + 1 < kStages; ++step) fetch(step);
  for (unsigned step = 0; step < steps; ++step) {
    __pipeline_wait_prior(kStages - 2);
    publish_columns();
    __syncthreads();
    add_step(sums, shared.steps[step % kStages], [&] { fetch(step + kStages - 1); });
  }
  __syncthreads();
  write_outputs(task, sums, shared);
}

int gpu_generation() {
  int ordinal = 0;
  int major = 0;
  check(cudaGetDevice(&ordinal), "describing the GPU");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal), "describing the GPU");
  return major;
}

}  // namespace

bool has_tensor_product() { return gpu_generation() >= 8; }

void launch_tensor_product(StreamHandle stream, const TensorTask* tasks, const ProductExtent& extent) {
  const unsigned groups = blocks_for(extent.most_outputs, kTensorGroupOutputs);
  const dim3 weights_grid(blocks_for(extent.most_inputs, kTensorStepInputs), groups, extent.tasks);
  expand<<<weights_grid, dim3(4, kTensorGroupOutputs, kTensorStepInputs), 0, stream>>>(tasks);
  check_launch("expand");

  const int shared_bytes = (gpu_generation() == 9 ? kHopperStages : kMinStages) * sizeof(Step);
  check(cudaFuncSetAttribute(tensor_product, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
        "reserving shared memory");
  const dim3 grid(groups, blocks_for(extent.most_words, kBlockWords), extent.tasks);
  launch_in_background(tensor_product, grid, kThreads, stream, tasks, shared_bytes);
  check_launch("tensor_product");
}

}  // namespace freshet::gpu
