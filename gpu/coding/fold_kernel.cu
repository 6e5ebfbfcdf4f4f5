#include "gpu/coding/fold_kernel.hpp"
#include "gpu/coding/words.cuh"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kWarps = 16;
constexpr unsigned kTileWords = kWarpThreads;  // 992 or 1,024 bytes: a multiple of 16 at either width.
constexpr unsigned kTileQuads = 2 * kTileWords;

// A warp reads its tile as one run of bytes, which is what the bus carries at full rate.
__device__ void stage_tile(const DeviceSpan& input, unsigned stride, uint4* tile) {
  const unsigned start = blockIdx.x * kTileWords * stride;
  const unsigned bytes = min(kTileWords * stride, static_cast<unsigned>(input.size) - start);
  const auto* quads = reinterpret_cast<const uint4*>(input.data + start);
  const unsigned back = threadIdx.x + kWarpThreads;
  const uint4 front_quad = 16 * threadIdx.x < bytes ? quads[threadIdx.x] : uint4{};
  const uint4 back_quad = 16 * back < bytes ? quads[back] : uint4{};
  __syncwarp();  // The previous tile has been read.
  tile[threadIdx.x] = front_quad;
  tile[back] = back_quad;
  __syncwarp();
}

// A block takes one tile of words; its warps share out the inputs.
__global__ void __launch_bounds__(kWarps* kWarpThreads) fold(FoldTask task) {
  __shared__ uint4 tiles[kWarps][kTileQuads];
  __shared__ Scalar warp_sums[kWarps][kTileWords];
  const unsigned warp = threadIdx.y;
  const unsigned index = blockIdx.x * kTileWords + threadIdx.x;

  WeightedSum<4> sum;
  bool in_range = true;
  for (unsigned j = warp; j < task.input_count; j += kWarps) {
    const DeviceSpan input = task.inputs[j];
    const unsigned stride = word_stride(input, task.words);
    stage_tile(input, stride, tiles[warp]);
    const Limbs<8> word = load_word(reinterpret_cast<const std::uint8_t*>(tiles[warp]), stride, threadIdx.x);
    in_range &= to_scalar(word).is_canonical();
    sum.add(word, task.weights[j]);
  }
  warp_sums[warp][threadIdx.x] = sum.reduce();
  __syncthreads();

  if (index >= task.words) return;
  if (!in_range) *task.out_of_range = true;
  if (warp != 0) return;
  Scalar total = warp_sums[0][threadIdx.x];
  for (unsigned other = 1; other < kWarps; ++other) total = total + warp_sums[other][threadIdx.x];
  store_word(task.sum, 32, index, total);
}

}  // namespace

void launch_fold(StreamHandle stream, const FoldTask& task) {
  fold<<<blocks_for(task.words, kTileWords), dim3(kWarpThreads, kWarps), 0, stream>>>(task);
  check_launch("fold");
}

}  // namespace freshet::gpu
