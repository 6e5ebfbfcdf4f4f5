#include "gpu/coding/words.cuh"
#include "gpu/device/launch.cuh"
#include "gpu/hash/modp_kernels.hpp"
#include "gpu/hash/modp_warp_product.cuh"

namespace freshet::modp {
namespace {

using gpu::blocks_for;
using gpu::grid_thread;

constexpr unsigned kThreads = 128;
constexpr unsigned kPowersPerThread = 64;
// A round costs a launch and kRowsPerRound - 1 products in a row, and a launch about as much as a product.
constexpr unsigned kRowsPerRound = 3;

template <int N>
constexpr unsigned kResidentBlocks = Kernels<N>::kThreadsPerMultiprocessor / kThreads;

// A thread makes a run of consecutive powers of one generator.
template <int N>
__global__ void __launch_bounds__(kThreads)
    power_runs(const Stored<N>* plain_generators, const __grid_constant__ typename Kernels<N>::Table table) {
  const unsigned entries = table.windows.table_entries();
  const unsigned first = (blockIdx.y * kThreads + threadIdx.x) * kPowersPerThread;
  if (first >= entries) return;
  Stored<N>* powers = table.powers + std::size_t{blockIdx.x} * entries;
  const auto generator = Stored<N>::of(table.arithmetic.from_plain(plain_generators[blockIdx.x]));
  Limbs<N> power = table.arithmetic.small_power(generator, first, table.windows.bits);
#pragma unroll 1
  for (unsigned digit = first; digit < min(first + kPowersPerThread, entries); ++digit) {
    powers[digit] = Stored<N>::of(power);
    power = table.arithmetic.multiply(power, generator);
  }
}

// Nearly all of the work. The grid is (columns, slices), so the blocks that run together walk the same few
// generators, and touch few pages of a table that is gigabytes long.
template <int N>
__global__ void __launch_bounds__(kThreads, kResidentBlocks<N>)
    slice_products(const __grid_constant__ typename Kernels<N>::SliceTask task) {
  const Windows windows = task.table.windows;
  const unsigned columns = task.payload_count * windows.count();
  if (grid_thread() - gpu::lane_index() >= columns) return;
  const unsigned column = min(grid_thread(), columns - 1);  // A warp's spare threads repeat the last.
  const gpu::DeviceSpan payload = task.payloads[column / windows.count()];
  const auto* words = reinterpret_cast<const std::uint32_t*>(payload.data);
  const DigitReader reader(windows, column % windows.count(), gpu::word_stride(payload, task.table.words));
  const auto power = [&](unsigned index) -> const Stored<N>& {
    return task.table.powers[(std::size_t{index} << windows.bits) + reader.digit(words, index)];
  };

  const unsigned first = blockIdx.y * task.slice_words;
  const unsigned end = min(first + task.slice_words, task.table.words);
  Limbs<N> product = power(first).load();
#ifdef FRESHET_TENSOR_CORES
  __shared__ WarpProduct<N> warps[kThreads / gpu::kWarpThreads];
  WarpProduct<N>& warp = warps[threadIdx.x / gpu::kWarpThreads];
#pragma unroll 1
  for (unsigned index = first + 1; index < end; ++index) {
    product = warp.multiply(product, power(index), *task.table.matrix, task.table.top_reduction);
  }
  product = reduced_once(product, 0, task.table.arithmetic.modulus());
#else
#pragma unroll 1
  for (unsigned index = first + 1; index < end; ++index) {
    product = task.table.arithmetic.multiply(product, power(index));
  }
#endif
  if (grid_thread() < columns) task.partials[blockIdx.y * columns + column] = Stored<N>::of(product);
}

template <int N>
__global__ void __launch_bounds__(kThreads)
    base_powers(const __grid_constant__ typename Kernels<N>::BaseTask task) {
  const unsigned index = grid_thread() / task.windows.count();
  if (index >= task.count) return;
  const unsigned digit =
      DigitReader(task.windows, grid_thread() % task.windows.count(), 32).digit(task.exponents, index);
  const auto base = Stored<N>::of(task.arithmetic.from_plain(task.plain_bases[index]));
  task.partials[grid_thread()] = Stored<N>::of(task.arithmetic.small_power(base, digit, task.windows.bits));
}

// Each of the first `kept` partial products takes in those that lie a multiple of `kept` after it.
template <int N>
__global__ void __launch_bounds__(kThreads)
    column_round(const __grid_constant__ typename Kernels<N>::ColumnTask task, unsigned kept) {
  if (grid_thread() >= kept) return;
  Limbs<N> product = task.partials[grid_thread()].load();
#pragma unroll 1
  for (unsigned at = grid_thread() + kept; at < task.rows * task.columns; at += kept) {
    product = task.arithmetic.multiply(product, task.partials[at]);
  }
  task.partials[grid_thread()] = Stored<N>::of(product);
}

template <int N>
__global__ void __launch_bounds__(kThreads)
    joined_windows(const __grid_constant__ typename Kernels<N>::JoinTask task) {
  if (grid_thread() >= task.count) return;
  const Limbs<N> joined = task.arithmetic.join_windows(task.products + grid_thread() * task.windows,
                                                       task.windows, task.window_bits);
  task.plain_results[grid_thread()] = Stored<N>::of(task.arithmetic.to_plain(joined));
}

}  // namespace

template <int N>
void Kernels<N>::build_table(gpu::StreamHandle stream, const Stored<N>* plain_generators,
                             const Table& table) {
  const dim3 grid(table.words, blocks_for(table.windows.table_entries(), kThreads * kPowersPerThread));
  power_runs<N><<<grid, kThreads, 0, stream>>>(plain_generators, table);
  gpu::check_launch("power_runs");
}

template <int N>
void Kernels<N>::multiply_slices(gpu::StreamHandle stream, const SliceTask& task) {
  const dim3 grid(blocks_for(task.payload_count * task.table.windows.count(), kThreads),
                  blocks_for(task.table.words, task.slice_words));
  gpu::launch_in_background(slice_products<N>, grid, kThreads, stream, task);
  gpu::check_launch("slice_products");
}

template <int N>
void Kernels<N>::raise_bases(gpu::StreamHandle stream, const BaseTask& task) {
  base_powers<N><<<blocks_for(task.count * task.windows.count(), kThreads), kThreads, 0, stream>>>(task);
  gpu::check_launch("base_powers");
}

template <int N>
void Kernels<N>::multiply_columns(gpu::StreamHandle stream, ColumnTask task) {
  while (task.rows > 1) {
    const unsigned kept_rows = blocks_for(task.rows, kRowsPerRound);
    const unsigned kept = kept_rows * task.columns;
    column_round<N><<<blocks_for(kept, kThreads), kThreads, 0, stream>>>(task, kept);
    gpu::check_launch("column_round");
    task.rows = kept_rows;
  }
}

template <int N>
void Kernels<N>::join_windows(gpu::StreamHandle stream, const JoinTask& task) {
  joined_windows<N><<<blocks_for(task.count, kThreads), kThreads, 0, stream>>>(task);
  gpu::check_launch("joined_windows");
}

template struct Kernels<32>;
template struct Kernels<64>;

}  // namespace freshet::modp
