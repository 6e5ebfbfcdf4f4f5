#include "gpu/cipher/banked_table.cuh"
#include "tools/research/ciphers/block_kernel.hpp"

namespace freshet::crypt {
namespace {

constexpr unsigned kThreads = 512;
constexpr unsigned kBlocksPerThread = 4;  // Enough to pay for filling the table.

template <class BlockCipher>
__global__ void __launch_bounds__(kThreads)
    transform_blocks(const __grid_constant__ BlockTask<BlockCipher> task) {
  __shared__ gpu::BankedTable table;
  table.fill(task.mode.table(), kThreads);
  __syncthreads();
  for (unsigned i = gpu::grid_thread(); i < task.blocks; i += gridDim.x * kThreads) {
    task.output[i] = task.mode.output(table, task.input, i);
  }
}

}  // namespace

template <class BlockCipher>
void launch_blocks(gpu::StreamHandle stream, const BlockTask<BlockCipher>& task) {
  transform_blocks<<<gpu::blocks_for(task.blocks, kThreads * kBlocksPerThread), kThreads, 0, stream>>>(task);
  gpu::check_launch("transform_blocks");
}

template void launch_blocks(gpu::StreamHandle, const BlockTask<Aes>&);
template void launch_blocks(gpu::StreamHandle, const BlockTask<Des>&);

}  // namespace freshet::crypt
