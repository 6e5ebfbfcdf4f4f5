// In the terms of mma.m16n8k32: a row of A is a word, and k counts its bytes. Lane 4 g + t holds bytes 4 t to
// 4 t + 3 of each half of rows g and g + 8 of A and of column g of B, and columns 2 t and 2 t + 1 of the
// sums. The order of the columns is ours to choose, because `expand` writes B: eight tiles of columns make a
// pair of outputs, and a lane's 16 sums in a row are half t % 2 of output t / 2.
#include "gpu/coding/tensor_kernels.hpp"
#include "gpu/coding/word_tile.cuh"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kPairs = kTensorGroupOutputs / 2;
constexpr unsigned kRowTiles = 4;
constexpr unsigned kColumnTiles = 8;
constexpr unsigned kWarpWords = 16 * kRowTiles;
constexpr unsigned kBlockWords = 2 * kWarpWords;
constexpr unsigned kThreads = kPairs * kBlockWords / kWarpWords * kWarpThreads;
constexpr unsigned kExpandThreads = 4 * kTensorGroupOutputs * kTensorStepInputs;

// The B operands of one step of inputs for one group of outputs. A quad serves two tiles of columns.
struct ExpandedStep {
  uint4 quads[kTensorStepInputs][kPairs][kColumnTiles / 2][kWarpThreads];
};
static_assert(sizeof(ExpandedStep) == expanded_bytes(1, 1));

using InputTile = WordTile<kBlockWords, true>;

struct Step {
  InputTile inputs[kTensorStepInputs];
  ExpandedStep weights;
};

union SharedMemory {
  Step steps[2];
  uint4 outputs[kTensorGroupOutputs][2 * kBlockWords];
};
static_assert(sizeof(SharedMemory) <= 99 * 1024, "the least that a card from Ampere on gives a block");

using Sums = std::uint32_t[kRowTiles][kColumnTiles][4];

__device__ unsigned step_count(const ProductTask& task) {
  return (task.input_count + kTensorStepInputs - 1) / kTensorStepInputs;
}

// Byte `byte` of one limb of four values.
__device__ std::uint32_t gather_bytes(const Scalar32* values, unsigned limb, unsigned byte) {
  const unsigned selector = byte | (byte + 4) << 4;
  return __byte_perm(__byte_perm(values[0][limb], values[1][limb], selector),
                     __byte_perm(values[2][limb], values[3][limb], selector), 0x5410);
}

// Four threads to a weight. The grid is (steps of inputs, groups of outputs, tasks); the padding is zero.
__global__ void __launch_bounds__(kExpandThreads) expand(const TensorTask* tasks) {
  const auto [task, expanded] = tasks[blockIdx.z];
  if (blockIdx.x >= step_count(task) || blockIdx.y * kTensorGroupOutputs >= task.output_count) return;
  const unsigned t = threadIdx.x;
  const unsigned row = blockIdx.y * kTensorGroupOutputs + threadIdx.y;
  const unsigned input = blockIdx.x * kTensorStepInputs + threadIdx.z;

  Scalar32 weight{};
  if (row < task.output_count && input < task.input_count) {
    weight = reinterpret_cast<const Scalar32*>(task.weights)[row * task.input_count + input];
  }
  Scalar32 multiples[8];  // weight * 256^k, for the eight k of this t.
  multiples[0] = scalar32::product(weight, {{t == 0, t == 1, t == 2, t == 3}});
  multiples[4] = scalar32::product(multiples[0], {{0, 0, 0, 0, 1}});
#pragma unroll
  for (int i = 1; i < 4; ++i) {
    multiples[i] = scalar32::times_256(multiples[i - 1]);
    multiples[4 + i] = scalar32::times_256(multiples[3 + i]);
  }

  ExpandedStep& step = reinterpret_cast<ExpandedStep*>(expanded)[blockIdx.y * step_count(task) + blockIdx.x];
#pragma unroll
  for (unsigned limb = 0; limb < 8; ++limb) {
#pragma unroll
    for (unsigned byte = 0; byte < 2; ++byte) {
      const unsigned g = threadIdx.y % 2 * 4 + limb / 4 * 2 + byte;
      step.quads[threadIdx.z][threadIdx.y / 2][limb % 4][4 * g + t] = {
          gather_bytes(multiples, limb, byte), gather_bytes(multiples + 4, limb, byte),
          gather_bytes(multiples, limb, byte + 2), gather_bytes(multiples + 4, limb, byte + 2)};
    }
  }
}

__device__ void multiply_add(std::uint32_t (&sums)[4], uint4 rows, uint2 column) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(column.x), "r"(column.y));
#else  // For a later card that runs the PTX of Turing.
  const auto quarter = [](std::uint32_t* pair, std::uint32_t a, std::uint32_t b) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(pair[0]), "+r"(pair[1])
        : "r"(a), "r"(b));
  };
  quarter(sums, rows.x, column.x);
  quarter(sums + 2, rows.y, column.x);
  quarter(sums, rows.z, column.y);
  quarter(sums + 2, rows.w, column.y);
#endif
}

// A lane's place in its block.
struct Place {
  unsigned lane = threadIdx.x % kWarpThreads;
  unsigned t = threadIdx.x % 4;
  unsigned pair = threadIdx.x / kWarpThreads % kPairs;
  unsigned warp_word = threadIdx.x / (kWarpThreads * kPairs) * kWarpWords;
  unsigned word = warp_word + lane / 4;  // And every eighth after.
};

// Each lane names half a word, and receives its share of all 16.
__device__ uint4 coded_rows(const InputTile& tile, unsigned row_tile, const Place& place) {
  const unsigned quad = InputTile::swizzled(2 * (place.warp_word + place.lane % 16) + place.lane / 16);
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(tile.quads + quad + 32 * row_tile));
  uint4 rows;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(rows.x), "=r"(rows.y), "=r"(rows.z), "=r"(rows.w)
               : "r"(address));
  return rows;
}

__device__ uint4 source_rows(const InputTile& tile, unsigned row_tile, const Place& place) {
  const unsigned offset = 31 * place.word + 4 * place.t;
  const auto limb = [&](unsigned lower, unsigned half) {
    const auto* aligned = reinterpret_cast<const std::uint32_t*>(tile.quads) + offset / 4 +
                          (16 * row_tile + 8 * lower) * 31 / 4 + 4 * half;
    return __funnelshift_r(aligned[0], aligned[1], 8 * offset);
  };
  const std::uint32_t in_word = place.t == 3 ? 0x00ffffff : 0xffffffff;
  return {limb(0, 0), limb(1, 0), limb(0, 1) & in_word, limb(1, 1) & in_word};
}

__device__ void add_input(Sums& sums, const Step& step, unsigned input, const Place& place) {
  const InputTile& tile = step.inputs[input];
  uint4 rows[kRowTiles];
  if (tile.stride == 32) {
#pragma unroll
    for (unsigned r = 0; r < kRowTiles; ++r) rows[r] = coded_rows(tile, r, place);
  } else {
#pragma unroll
    for (unsigned r = 0; r < kRowTiles; ++r) rows[r] = source_rows(tile, r, place);
  }
#pragma unroll
  for (unsigned c = 0; c < kColumnTiles; c += 2) {
    const uint4 quad = step.weights.quads[input][place.pair][c / 2][place.lane];
#pragma unroll
    for (unsigned r = 0; r < kRowTiles; ++r) {
      multiply_add(sums[r][c], rows[r], {quad.x, quad.y});
      multiply_add(sums[r][c + 1], rows[r], {quad.z, quad.w});
    }
  }
}

// Two neighbouring lanes each hold half of two words. They trade, and the even lane finishes the upper row.
__device__ Scalar32 finish_word(const std::uint32_t (&sums)[kColumnTiles][4], bool odd) {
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
__device__ void write_outputs(const ProductTask& task, const Sums& sums, SharedMemory& shared,
                              const Place& place) {
  const unsigned first_row = blockIdx.x * kTensorGroupOutputs;
  const unsigned rows = min(kTensorGroupOutputs, task.output_count - first_row);
  const unsigned first_word = blockIdx.y * kBlockWords;
  const unsigned words = min(kBlockWords, task.words - first_word);

  const unsigned own_row = 2 * place.pair + place.t / 2;
  auto* tile = reinterpret_cast<std::uint8_t*>(shared.outputs[own_row]);
#pragma unroll
  for (unsigned r = 0; r < kRowTiles; ++r) {
    const unsigned index = place.word + 16 * r + 8 * (place.t % 2);
    const Scalar value = to_scalar(finish_word(sums[r], place.t % 2 != 0));
    const bool fits = store_word(tile, task.output_stride, index, value);
    if (!fits && own_row < rows && index < words) task.cut_short[first_row + own_row] = true;
  }
  __syncthreads();

  static_assert(kThreads == 2 * kBlockWords);
  if (16 * threadIdx.x >= words * task.output_stride) return;
  for (unsigned row = 0; row < rows; ++row) {
    std::uint8_t* to = task.outputs + (first_row + row) * task.output_pitch + first_word * task.output_stride;
    reinterpret_cast<uint4*>(to)[threadIdx.x] = shared.outputs[row][threadIdx.x];
  }
}

// A warp takes 64 words of two outputs. One step of inputs arrives while the one before is multiplied.
// The grid is (groups of outputs, tiles of words, tasks).
__global__ void __launch_bounds__(kThreads, 1) tensor_product(const TensorTask* tasks) {
  extern __shared__ uint4 dynamic_memory[];
  auto& shared = *reinterpret_cast<SharedMemory*>(dynamic_memory);
  const ProductTask task = tasks[blockIdx.z].product;
  const unsigned first_word = blockIdx.y * kBlockWords;
  if (blockIdx.x * kTensorGroupOutputs >= task.output_count || first_word >= task.words) return;
  const unsigned steps = step_count(task);
  const auto* expanded =
      reinterpret_cast<const ExpandedStep*>(tasks[blockIdx.z].expanded) + blockIdx.x * steps;

  // Spare inputs repeat the last, and meet weights of zero.
  constexpr unsigned kInputThreads = kThreads / kTensorStepInputs;
  const unsigned slot = threadIdx.x / kInputThreads;
  const auto input_of = [&](unsigned step) {
    return task.inputs[min(step * kTensorStepInputs + slot, task.input_count - 1)];
  };
  CardSpan next_input = input_of(0);
  const auto fetch = [&](unsigned step) {
    Step& to = shared.steps[step % 2];
    to.inputs[slot].fetch<kInputThreads>(next_input, task.words, first_word, threadIdx.x % kInputThreads);
#pragma unroll
    for (unsigned i = 0; i < sizeof(ExpandedStep) / 16; i += kThreads) {
      __pipeline_memcpy_async(reinterpret_cast<uint4*>(&to.weights) + i + threadIdx.x,
                              reinterpret_cast<const uint4*>(expanded + step) + i + threadIdx.x, 16);
    }
    __pipeline_commit();
    next_input = input_of(step + 1);
  };

  const Place place;
  Sums sums = {};
  fetch(0);
  for (unsigned step = 0; step < steps; ++step) {
    __pipeline_wait_prior(0);
    __syncthreads();
    add_input(sums, shared.steps[step % 2], 0, place);
    if (step + 1 < steps) fetch(step + 1);  // Once the tensor cores have something to do.
#pragma unroll
    for (unsigned input = 1; input < kTensorStepInputs; ++input) {
      add_input(sums, shared.steps[step % 2], input, place);
    }
  }
  __syncthreads();
  write_outputs(task, sums, shared, place);
}

}  // namespace

bool has_tensor_product(int ordinal) {
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal), "describing the card");
  return major >= 8;
}

void launch_tensor_product(StreamHandle stream, const TensorTask* tasks, const ProductExtent& extent) {
  const unsigned groups = blocks_for(extent.most_outputs, kTensorGroupOutputs);
  const dim3 weights_grid(blocks_for(extent.most_inputs, kTensorStepInputs), groups, extent.tasks);
  expand<<<weights_grid, dim3(4, kTensorGroupOutputs, kTensorStepInputs), 0, stream>>>(tasks);
  check_launch("expand");

  check(
      cudaFuncSetAttribute(tensor_product, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(SharedMemory)),
      "reserving shared memory");
  const dim3 grid(groups, blocks_for(extent.most_words, kBlockWords), extent.tasks);
  launch_in_background(tensor_product, grid, kThreads, stream, tasks, sizeof(SharedMemory));
  check_launch("tensor_product");
}

}  // namespace freshet::gpu
