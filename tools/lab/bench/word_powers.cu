#include "gpu/device/launch.cuh"
#include "tools/lab/bench/word_powers.hpp"

namespace freshet::bench {
namespace {

constexpr unsigned kThreads = 128;
constexpr unsigned kWordBytes = 31;

// The grid is (blocks, generators).
__device__ unsigned own_digit(const WordPowerTask& task, modp::Windows windows, unsigned window) {
  const auto* words = reinterpret_cast<const std::uint32_t*>(task.blocks[gpu::grid_thread()].data);
  return modp::DigitReader(windows, window, kWordBytes).digit(words, blockIdx.y);
}

__global__ void __launch_bounds__(kThreads)
    radix_powers(const PaperResidue* plain_generators, const __grid_constant__ WordPowerTask task) {
  if (gpu::grid_thread() >= task.words) return;
  auto power = task.arithmetic.from_plain(plain_generators[gpu::grid_thread()]);
#pragma unroll 1
  for (unsigned bit = 0; bit < kRadixDigits * kRadix.bits; ++bit) {
    if (bit % kRadix.bits == 0) {
      task.radix_powers[gpu::grid_thread() * kRadixDigits + bit / kRadix.bits] = PaperResidue::of(power);
    }
    power = task.arithmetic.square(power);
  }
}

__global__ void __launch_bounds__(kThreads) binary_powers(const __grid_constant__ WordPowerTask task) {
  if (gpu::grid_thread() >= task.block_count) return;
  const PaperResidue& generator = task.radix_powers[blockIdx.y * kRadixDigits];
  auto power = task.arithmetic.one();
#pragma unroll 1
  for (unsigned bit = 8 * kWordBytes; bit-- > 0;) {
    power = task.arithmetic.square(power);
    if (own_digit(task, {1}, bit) != 0) power = task.arithmetic.multiply(power, generator);
  }
  task.word_powers[blockIdx.y * task.block_count + gpu::grid_thread()] = PaperResidue::of(power);
}

// For each value from the highest down, `gathered` takes in the powers whose digit has that value, and
// `total` takes in `gathered`. Both steps share one product, so that the threads of a warp stay together.
__global__ void __launch_bounds__(kThreads) precomputed_powers(const __grid_constant__ WordPowerTask task) {
  if (gpu::grid_thread() >= task.block_count) return;
  std::uint64_t places_of[1 << kRadix.bits] = {};
  for (unsigned i = 0; i < kRadixDigits; ++i) places_of[own_digit(task, kRadix, i)] |= std::uint64_t{1} << i;

  PaperResidue gathered = PaperResidue::of(task.arithmetic.one());
  PaperResidue total = gathered;
#pragma unroll 1
  for (unsigned value = (1 << kRadix.bits) - 1; value > 0;) {
    const std::uint64_t places = places_of[value];
    PaperResidue* target = places != 0 ? &gathered : &total;
    const PaperResidue* factor =
        places != 0 ? &task.radix_powers[blockIdx.y * kRadixDigits + __ffsll(places) - 1] : &gathered;
    *target = PaperResidue::of(task.arithmetic.multiply(target->load(), *factor));
    places_of[value] = places & (places - 1);
    value -= places == 0 ? 1 : 0;
  }
  task.word_powers[blockIdx.y * task.block_count + gpu::grid_thread()] = total;
}

dim3 grid_for(const WordPowerTask& task) { return {gpu::blocks_for(task.block_count, kThreads), task.words}; }

}  // namespace

void launch_radix_powers(gpu::StreamHandle stream, const PaperResidue* plain_generators,
                         const WordPowerTask& task) {
  radix_powers<<<gpu::blocks_for(task.words, kThreads), kThreads, 0, stream>>>(plain_generators, task);
  gpu::check_launch("radix_powers");
}

void launch_binary_powers(gpu::StreamHandle stream, const WordPowerTask& task) {
  binary_powers<<<grid_for(task), kThreads, 0, stream>>>(task);
  gpu::check_launch("binary_powers");
}

void launch_precomputed_powers(gpu::StreamHandle stream, const WordPowerTask& task) {
  precomputed_powers<<<grid_for(task), kThreads, 0, stream>>>(task);
  gpu::check_launch("precomputed_powers");
}

}  // namespace freshet::bench
