#include "tests/gpu/shared_memory_kernel.hpp"

namespace freshet::test {
namespace {

constexpr unsigned kDumpThreads = 512;

__global__ void __launch_bounds__(kDumpThreads) dump_shared_memory(std::uint8_t* dump) {
  extern __shared__ std::uint8_t left_behind[];
  for (unsigned i = threadIdx.x; i < kSharedMemoryBytes; i += kDumpThreads) {
    dump[blockIdx.x * kSharedMemoryBytes + i] = static_cast<volatile std::uint8_t*>(left_behind)[i];
  }
}

}  // namespace

void launch_shared_memory_dump(gpu::StreamHandle stream, unsigned blocks, std::uint8_t* dump) {
  dump_shared_memory<<<blocks, kDumpThreads, kSharedMemoryBytes, stream>>>(dump);
  gpu::check_launch("dump_shared_memory");
}

}  // namespace freshet::test
