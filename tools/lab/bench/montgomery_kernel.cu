#include "gpu/device/launch.cuh"
#include "tools/lab/bench/karatsuba.hpp"
#include "tools/lab/bench/montgomery_kernel.hpp"

namespace freshet::bench {
namespace {

constexpr unsigned kBlockThreads = 128;
constexpr int kKaratsubaLevels = 2;  // Nine products of 256 bits in place of sixteen.

template <MontgomeryMethod Method>
__global__ void __launch_bounds__(kBlockThreads) multiply_chains(const ProductChains chains) {
  const unsigned chain = gpu::grid_thread();
  if (chain >= chains.count) return;
  PaperNumber value = chains.starts[chain];
  const PaperNumber factor = chains.factors[chain];
  FRESHET_NO_UNROLL
  for (int i = 0; i < chains.length; ++i) {
    if constexpr (Method == MontgomeryMethod::kCios) {
      value = montgomery_product(value, factor, chains.modulus);
    } else {
      value = karatsuba_montgomery_product<kKaratsubaLevels>(value, factor, chains.modulus);
    }
  }
  chains.ends[chain] = value;
}

}  // namespace

void launch_product_chains(gpu::StreamHandle stream, MontgomeryMethod method, const ProductChains& chains) {
  const auto kernel = method == MontgomeryMethod::kCios ? multiply_chains<MontgomeryMethod::kCios>
                                                        : multiply_chains<MontgomeryMethod::kKaratsuba>;
  kernel<<<gpu::blocks_for(chains.count, kBlockThreads), kBlockThreads, 0, stream>>>(chains);
  gpu::check_launch("Montgomery products");
}

}  // namespace freshet::bench
