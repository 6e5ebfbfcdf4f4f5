// A row of A is a word, and tile c of B is byte c of the multiples for eight outputs. So a lane ends with all
// 32 columns of its words. The order of a word's bytes in a row is ours to choose, because `expand` writes B:
// lane 4 g + t holds bytes 8 t to 8 t + 7, which are one load.
#include "gpu/coding/tensor_kernels.hpp"
#include "gpu/coding/words.cuh"
#include "gpu/device/barrier.cuh"
#include "gpu/device/mma.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kExpandWarps = 4;
constexpr unsigned kConsumerWarps = 8;
constexpr unsigned kProducerWarps = 4;  // One alone cannot start copies as fast as they are used.
constexpr unsigned kThreads = (kConsumerWarps + kProducerWarps) * kWarpThreads;
constexpr unsigned kWarpWords = 16;
constexpr unsigned kTileWords = kConsumerWarps * kWarpWords;

// B for one input and one group of outputs.
using ExpandedInput = ColumnTile[kWideTiles];
static_assert(kTensorStepInputs * sizeof(ExpandedInput) == expanded_bytes(1, 1));

struct alignas(128) Stage {
  ExpandedInput weights[kTensorStepInputs];
  uint4 inputs[kTensorStepInputs][2 * kTileWords];
  unsigned strides[kTensorStepInputs];
  Barrier full;
  Barrier empty;
};

// Words of 31 bytes pass through here, so that they leave in whole lines. Padded against bank conflicts.
using OutputRows = uint4[kTensorGroupOutputs / 2][2 * kWarpWords + 1];

struct Launch {
  const TensorTask* tasks;
  unsigned stages;  // As many as fit: eight on Hopper, and at least three.
};

#ifdef FRESHET_TENSOR_CORES

__device__ unsigned padded_inputs(const ProductTask& task) {
  return (task.input_count + kTensorStepInputs - 1) / kTensorStepInputs * kTensorStepInputs;
}

__device__ ExpandedInput* expanded_group(const TensorTask& task, unsigned group) {
  return reinterpret_cast<ExpandedInput*>(task.expanded) + group * padded_inputs(task.product);
}

// Byte `index` of four values.
__device__ std::uint32_t gather_bytes(const Scalar32 (&values)[4], unsigned index) {
  const unsigned limb = index / 4;
  const unsigned pairs = index % 4 < 2 ? 0x5140 : 0x7362;  // Two indices share the first two permutations.
  return __byte_perm(__byte_perm(values[0][limb], values[1][limb], pairs),
                     __byte_perm(values[2][limb], values[3][limb], pairs), index % 2 == 0 ? 0x5410 : 0x7632);
}

// The stages in shared memory, as one warp goes round them.
class Ring {
 public:
  __device__ Ring(Stage* stages, unsigned count) : stages_(stages), count_(count) {}

  // A stage is always filled by the same warp, which so sees each of its phases.
  __device__ bool next_is_for(unsigned producer) const { return index_ % kProducerWarps == producer; }

  __device__ Stage& next_empty() {
    stages_[index_].empty.wait(lap_ - 1);
    return advance();
  }

  __device__ Stage& next_full() {
    stages_[index_].full.wait(lap_);
    return advance();
  }

  __device__ Stage& advance() {
    Stage& stage = stages_[index_];
    if (++index_ == count_) {
      index_ = 0;
      ++lap_;
    }
    return stage;
  }

 private:
  Stage* stages_;
  unsigned count_;
  unsigned index_ = 0;
  unsigned lap_ = 0;
};

// Spare inputs repeat the last, and meet weights of zero. Words past the payload's end keep stale bytes.
__device__ void fetch_tile(const TensorTask& tensor_task, unsigned first_word, unsigned producer,
                           Ring& ring) {
  const ProductTask& task = tensor_task.product;
  const unsigned words = min(kTileWords, task.words - first_word);
  for (unsigned first = 0; first < task.input_count; first += kTensorStepInputs) {
    if (!ring.next_is_for(producer)) {
      ring.advance();
      continue;
    }
    DeviceSpan inputs[kTensorStepInputs];
#pragma unroll
    for (unsigned j = 0; j < kTensorStepInputs; ++j)
      inputs[j] = task.inputs[min(first + j, task.input_count - 1)];
    Stage& stage = ring.next_empty();
    stage.full.copy(stage.weights, expanded_group(tensor_task, blockIdx.x) + first, sizeof stage.weights);
#pragma unroll
    for (unsigned j = 0; j < kTensorStepInputs; ++j) {
      const unsigned stride = word_stride(inputs[j], task.words);
      if (lane_index() == 0) stage.strides[j] = stride;
      stage.full.copy(stage.inputs[j], inputs[j].data + first_word * stride, (words * stride + 15) / 16 * 16);
    }
    stage.full.arrive();
  }
}

// This lane's share of its warp's words of one input, as the aligned limbs that hold it.
class RowLimbs {
 public:
  __device__ void load(const uint4* tile, unsigned stride) {
    const unsigned word = threadIdx.x / kWarpThreads * kWarpWords + lane_index() / 4;
    const unsigned t = threadIdx.x % 4;
    stride_ = stride;
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      if (stride == 32) {
        const uint2 pair = reinterpret_cast<const uint2*>(tile)[4 * (word + 8 * half) + t];
        limbs_[half][0] = pair.x;
        limbs_[half][1] = pair.y;
      } else {
        const auto* aligned =
            reinterpret_cast<const std::uint32_t*>(tile) + (31 * word + 8 * t) / 4 + 62 * half;
#pragma unroll
        for (unsigned i = 0; i < 3; ++i) limbs_[half][i] = aligned[i];
      }
    }
  }

  // Only once the last products are done: they would not run in the background beside a write to their A.
  __device__ uint4 rows() {
    asm volatile("" : "+r"(stride_));
    const unsigned shift = 8 * stride_ * (lane_index() / 4);
    const std::uint32_t in_word = stride_ == 31 && threadIdx.x % 4 == 3 ? 0x00ffffff : 0xffffffff;
    const auto limb = [&](unsigned half, unsigned i) {
      return __funnelshift_r(limbs_[half][i], limbs_[half][i + 1], shift);
    };
    return {limb(0, 0), limb(1, 0), limb(0, 1) & in_word, limb(1, 1) & in_word};
  }

 private:
  std::uint32_t limbs_[2][3] = {};
  unsigned stride_;
};

// The next step's limbs are read while this one is multiplied.
__device__ void multiply_tile(const ProductTask& task, Ring& ring, WideSums& sums) {
  RowLimbs limbs[kTensorStepInputs];
  const auto read_next = [&] {
    Stage& stage = ring.next_full();
#pragma unroll
    for (unsigned j = 0; j < kTensorStepInputs; ++j) limbs[j].load(stage.inputs[j], stage.strides[j]);
    return &stage;
  };
  Stage* next = read_next();
  for (unsigned left = padded_inputs(task) / kTensorStepInputs; left > 0; --left) {
    Stage& stage = *next;
    uint4 rows[kTensorStepInputs];
#pragma unroll
    for (unsigned j = 0; j < kTensorStepInputs; ++j) rows[j] = limbs[j].rows();
    begin_products();
#pragma unroll
    for (unsigned j = 0; j < kTensorStepInputs; ++j) multiply_add(sums, rows[j], stage.weights[j]);
    commit_products();
    if (left > 1) next = read_next();
    await_products(sums);
    stage.empty.arrive();
  }
}

// Lane 4 g + t has words g and g + 8 of outputs 2 t and 2 t + 1. The even outputs go first.
__device__ void write_outputs(const ProductTask& task, const WideSums& sums, unsigned first_word,
                              OutputRows& staged) {
  if (first_word >= task.words) return;
  const unsigned words = min(kWarpWords, task.words - first_word);
  const unsigned lane = lane_index();
#pragma unroll
  for (unsigned parity = 0; parity < 2; ++parity) {
    const auto row_of = [&](unsigned t) { return blockIdx.x * kTensorGroupOutputs + 2 * t + parity; };
    __syncwarp();
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      std::uint32_t columns[kWideTiles];
#pragma unroll
      for (unsigned column = 0; column < kWideTiles; ++column)
        columns[column] = sums[column][2 * half + parity];
      const Scalar value = to_scalar(scalar32::reduced(scalar32::join_byte_columns(columns)));
      const unsigned index = lane / 4 + 8 * half;
      const bool fits =
          store_word(reinterpret_cast<std::uint8_t*>(staged[lane % 4]), task.output_stride, index, value);
      if (!fits && row_of(lane % 4) < task.output_count && index < words)
        task.cut_short[row_of(lane % 4)] = true;
    }
    __syncwarp();
#pragma unroll
    for (unsigned t = 0; t < 4; ++t) {
      if (row_of(t) >= task.output_count || 16 * lane >= words * task.output_stride) break;
      std::uint8_t* to = task.outputs + row_of(t) * task.output_pitch + first_word * task.output_stride;
      reinterpret_cast<uint4*>(to)[lane] = staged[t][lane];
    }
  }
}

#endif

// A warp takes one input of a group of outputs, with four lanes to a weight. The grid is (inputs, groups of
// outputs, tasks); the padding is zero.
__global__ void __launch_bounds__(kExpandWarps* kWarpThreads) expand(const TensorTask* tasks) {
#ifdef FRESHET_TENSOR_CORES
  const TensorTask tensor_task = tasks[blockIdx.z];
  const ProductTask& task = tensor_task.product;
  const unsigned input = blockIdx.x * kExpandWarps + threadIdx.y;
  if (input >= padded_inputs(task) || blockIdx.y * kTensorGroupOutputs >= task.output_count) return;
  const unsigned t = threadIdx.x % 4;
  const unsigned row = blockIdx.y * kTensorGroupOutputs + threadIdx.x / 4;

  Scalar32 weight{};
  if (row < task.output_count && input < task.input_count) {
    weight = reinterpret_cast<const Scalar32*>(task.weights)[row * task.input_count + input];
  }
  ExpandedInput& tiles = expanded_group(tensor_task, blockIdx.y)[input];
  Scalar32 multiples[4];
  multiples[0] = scalar32::product(weight, {{t == 0, 0, t == 1, 0, t == 2, 0, t == 3, 0}});
#pragma unroll
  for (unsigned half = 0; half < 2; ++half) {
#pragma unroll
    for (unsigned i = 1 - half; i < 4; ++i) multiples[i] = scalar32::times_256(multiples[(i + 3) % 4]);
#pragma unroll
    for (unsigned byte = 0; byte < kWideTiles; ++byte) {
      tiles[byte].halves[half][threadIdx.x / 4][t] = gather_bytes(multiples, byte);
    }
  }
#endif
}

// The grid is (groups of outputs, blocks that share out the tiles of words, tasks). A consumer warp takes 16
// words of every tile.
__global__ void __launch_bounds__(kThreads, 1) tensor_product(Launch launch) {
#ifdef FRESHET_TENSOR_CORES
  extern __shared__ Stage stages[];
  const TensorTask tensor_task = launch.tasks[blockIdx.z];
  const ProductTask& task = tensor_task.product;
  if (blockIdx.x * kTensorGroupOutputs >= task.output_count) return;
  if (threadIdx.x < launch.stages) {
    stages[threadIdx.x].full.init(kWarpThreads);
    stages[threadIdx.x].empty.init(kConsumerWarps * kWarpThreads);
  }
  __syncthreads();

  const unsigned warp =
      __shfl_sync(~0U, threadIdx.x / kWarpThreads, 0);  // So that it is known to be uniform.
  Ring ring(stages, launch.stages);
  for (unsigned word = blockIdx.y * kTileWords; word < task.words; word += gridDim.y * kTileWords) {
    if (warp >= kConsumerWarps) {
      fetch_tile(tensor_task, word, warp - kConsumerWarps, ring);
      continue;
    }
    WideSums sums = {};
    multiply_tile(task, ring, sums);
    write_outputs(task, sums, word + warp * kWarpWords,
                  reinterpret_cast<OutputRows*>(stages + launch.stages)[warp]);
  }
#endif
}

}  // namespace

void launch_tensor_product(StreamHandle stream, const GpuFacts& gpu, const TensorTask* tasks,
                           const ProductExtent& extent) {
  static_assert(kExpandWarps % kTensorStepInputs == 0);
  const unsigned groups = blocks_for(extent.most_outputs, kTensorGroupOutputs);
  const dim3 weights_grid(blocks_for(extent.most_inputs, kExpandWarps), groups, extent.tasks);
  expand<<<weights_grid, dim3(kWarpThreads, kExpandWarps), 0, stream>>>(tasks);
  check_launch("expand");

  constexpr std::size_t kOutputBytes = kConsumerWarps * sizeof(OutputRows);
  const Launch launch{tasks, static_cast<unsigned>((gpu.shared_bytes - kOutputBytes) / sizeof(Stage))};
  // Longer blocks would start less often, but keep other lanes' inversions waiting.
  const std::size_t blocks = 2 * gpu.multiprocessors;
  const dim3 grid(groups, extent.blocks_along_words(kTensorGroupOutputs, kTileWords, blocks), extent.tasks);
  launch_in_background(tensor_product, grid, kThreads, stream, launch,
                       launch.stages * sizeof(Stage) + kOutputBytes);
  check_launch("tensor_product");
}

}  // namespace freshet::gpu
