#include "gpu/device/launch.cuh"
#include "tests/gpu/bignum_case.hpp"

namespace freshet::test {
namespace {

template <int N>
__global__ void __launch_bounds__(gpu::kWarpThreads) compute_cases(BignumCase<N>* cases, unsigned count) {
  if (gpu::grid_thread() < count) cases[gpu::grid_thread()].compute();
}

}  // namespace

template <int N>
void launch_bignum_cases(gpu::StreamHandle stream, BignumCase<N>* cases, unsigned count) {
  compute_cases<<<gpu::blocks_for(count, gpu::kWarpThreads), gpu::kWarpThreads, 0, stream>>>(cases, count);
  gpu::check_launch("multi-precision cases");
}

template void launch_bignum_cases(gpu::StreamHandle, BignumCase<8>*, unsigned);
template void launch_bignum_cases(gpu::StreamHandle, BignumCase<128>*, unsigned);

}  // namespace freshet::test
