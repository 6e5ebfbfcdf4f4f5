#include "tools/research/fhe/kernels/launch.hpp"

namespace freshet::fhe {
namespace {

// Two blocks leave a thread 128 registers, enough for 32 points.
template <class Task>
__global__ void __launch_bounds__(kBlockThreads, 2) run_blocks(const __grid_constant__ Task task) {
  __shared__ typename Task::Shared shared;
  task.run({blockIdx.x, blockIdx.y}, shared);
}

}  // namespace

void launch_on_gpu(gpu::StreamHandle stream, Grid grid, const Kernel& kernel) {
  const dim3 blocks(grid.blocks(), grid.rows);
  std::visit([&](const auto& task) { run_blocks<<<blocks, kBlockThreads, 0, stream>>>(task); }, kernel);
  gpu::check_launch("long arithmetic");
}

void watch_until_idle(gpu::StreamHandle stream) {
  gpu::check(cudaStreamSynchronize(stream), "long arithmetic");
}

}  // namespace freshet::fhe
