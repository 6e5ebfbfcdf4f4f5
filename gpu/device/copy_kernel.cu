#include "gpu/device/copy_kernel.hpp"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kLoadsInFlight = 4;
constexpr std::size_t kPieceQuads = kThreads * kLoadsInFlight;
// Half a megabyte in flight fills the bus, and leaves the rest of the GPU to other lanes.
constexpr unsigned kMaxBlocks = 32;

__global__ void __launch_bounds__(kThreads)
    copy_pieces(const CopyTask* tasks, std::size_t pieces, std::size_t pieces_per_task) {
  for (std::size_t piece = blockIdx.x; piece < pieces; piece += gridDim.x) {
    const CopyTask task = tasks[piece / pieces_per_task];
    const std::size_t quads = (task.from.size + sizeof(uint4) - 1) / sizeof(uint4);
    const std::size_t first = piece % pieces_per_task * kPieceQuads + threadIdx.x;
    uint4 loaded[kLoadsInFlight];
#pragma unroll
    for (unsigned i = 0; i < kLoadsInFlight; ++i) {
      const std::size_t at = first + i * kThreads;
      if (at < quads) loaded[i] = reinterpret_cast<const uint4*>(task.from.data)[at];
    }
#pragma unroll
    for (unsigned i = 0; i < kLoadsInFlight; ++i) {
      const std::size_t at = first + i * kThreads;
      if (at < quads) reinterpret_cast<uint4*>(task.to)[at] = loaded[i];
    }
  }
}

}  // namespace

void launch_copy(StreamHandle stream, const CopyTask* tasks, std::size_t count, std::size_t longest_bytes) {
  const std::size_t pieces_per_task = blocks_for(longest_bytes, kPieceQuads * sizeof(uint4));
  const std::size_t pieces = count * pieces_per_task;
  if (pieces == 0) return;
  const unsigned blocks = pieces < kMaxBlocks ? pieces : kMaxBlocks;
  copy_pieces<<<blocks, kThreads, 0, stream>>>(tasks, pieces, pieces_per_task);
  check_launch("copy_pieces");
}

int kernel_architecture() {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, copy_pieces);
  return cudaGetLastError() == cudaSuccess ? attributes.ptxVersion : 0;
}

}  // namespace freshet::gpu
