// What every kernel file needs to size and launch a grid.
#pragma once

#include <cstddef>

// Whether this pass of the compiler is for a GPU whose kernels use tensor cores: see
// GpuFacts::has_tensor_kernels.
#if __CUDA_ARCH__ >= 800
#define FRESHET_TENSOR_CORES
#endif

namespace freshet::gpu {

inline constexpr unsigned kWarpThreads = 32;

constexpr unsigned blocks_for(std::size_t items, std::size_t items_per_block) {
  return static_cast<unsigned>((items + items_per_block - 1) / items_per_block);
}

// For a kernel that fills the GPU for milliseconds. Lanes have the highest priority, so their copies and
// short kernels take its blocks' places as those retire. At equal priority they would wait behind the long
// kernels of all lanes, which would then finish together and leave the GPU idle.
template <class Task>
void launch_in_background(void (*kernel)(Task), dim3 grid, dim3 block, cudaStream_t stream, const Task& task,
                          std::size_t shared_bytes = 0) {
  if (shared_bytes > 0) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(shared_bytes));
  }
  cudaLaunchAttribute lowest{.id = cudaLaunchAttributePriority};
  lowest.val.priority = 0;
  const cudaLaunchConfig_t config{.gridDim = grid,
                                  .blockDim = block,
                                  .dynamicSmemBytes = shared_bytes,
                                  .stream = stream,
                                  .attrs = &lowest,
                                  .numAttrs = 1};
  cudaLaunchKernelEx(&config, kernel, task);
}

__device__ inline unsigned grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// For blocks whose rows are whole warps.
__device__ inline unsigned lane_index() { return threadIdx.x % kWarpThreads; }

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

}  // namespace freshet::gpu
