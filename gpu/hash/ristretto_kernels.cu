#include "core/group/ristretto_codec.hpp"
#include "gpu/coding/words.cuh"
#include "gpu/device/launch.cuh"
#include "gpu/hash/ristretto_kernels.hpp"

namespace freshet::gpu {
namespace {

constexpr unsigned kThreads = 128;
constexpr unsigned kBlocksPerMultiprocessor = kPointThreadsPerMultiprocessor / kThreads;

__device__ Fe32 load_constant(const Fe32* from) {
  const uint4 low = __ldg(reinterpret_cast<const uint4*>(from));
  const uint4 high = __ldg(reinterpret_cast<const uint4*>(from) + 1);
  return {{{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}}};
}

using LoosePoint = edwards::Point<LooseFe32>;

// edwards::add or edwards::subtract, without a branch: signs differ within a warp.
__device__ LoosePoint add_multiple(const LoosePoint& p, const TableEntry* multiples, int digit) {
  const GpuAddend& q = multiples[abs(digit)].halved;
  const bool negative = digit < 0;
  const auto a = LooseFe32::product(p.y - p.x, load_constant(negative ? &q.y_plus_x : &q.y_minus_x));
  const auto b = LooseFe32::product(p.y + p.x, load_constant(negative ? &q.y_minus_x : &q.y_plus_x));
  const auto c = LooseFe32::product(p.t.folded(), load_constant(&q.xy2d));
  const Fe32 e = b - a;
  const Fe32 h = b + a;
  const Fe32 less = p.z - c;
  const Fe32 more = p.z + c;
  Fe32 f;
  Fe32 g;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    f.limbs[i] = negative ? more.limbs[i] : less.limbs[i];
    g.limbs[i] = negative ? less.limbs[i] : more.limbs[i];
  }
  return {LooseFe32::product(e, f), LooseFe32::product(g, h), LooseFe32::product(f, g),
          LooseFe32::product(e, h)};
}

// Nearly all of the work. The grid is (columns, slices), so the blocks that run together walk the same few
// generators, whose multiples then stay in the L2 cache.
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor) sum_slices(SliceTask task) {
  const Windows windows = task.table.windows;
  const unsigned columns = task.payload_count * windows.count();
  const unsigned column = grid_thread();
  if (column >= columns) return;
  const DeviceSpan payload = task.payloads[column / windows.count()];
  const auto* words = reinterpret_cast<const std::uint32_t*>(payload.data);
  const DigitReader reader(windows, column % windows.count(), word_stride(payload, task.table.words));

  const unsigned first = blockIdx.y * task.slice_words;
  const unsigned end = min(first + task.slice_words, task.table.words);
  const TableEntry* multiples = task.table.entries + std::size_t{first} * windows.table_entries();
  LoosePoint sum{.y = {{{1}}}, .z = {{{1}}}};
  int digit = reader.digit(words, first);
#pragma unroll 1
  for (unsigned index = first; index < end; ++index) {
    // A step early, so that two loads never wait in a row. Prefetching the entry too is slower.
    const int next_digit = reader.digit(words, min(index + 1, end - 1));
    sum = add_multiple(sum, multiples, digit);
    multiples += windows.table_entries();
    digit = next_digit;
  }
  task.partials[blockIdx.y * columns + column] = {sum.x.folded(), sum.y.folded(), sum.z.folded(),
                                                  sum.t.folded()};
}

// A warp to a block: the check waits for one thread's square root, which is quickest with the multiplier to
// itself.
__global__ void __launch_bounds__(kWarpThreads) decode_bases(BaseTask task) {
  if (grid_thread() >= task.count) return;
  const Fe32 encoding = task.bases[grid_thread()];
  GpuPoint base;
  if (!ristretto::decode_point(encoding, base) || encoding.canonical().limbs != encoding.limbs) {
    *task.invalid = true;
  }
  task.addends[grid_thread()] = GpuAddend::from_affine(base.x, base.y);
}

__global__ void __launch_bounds__(kThreads) base_terms(BaseTask task) {
  const unsigned index = grid_thread() / task.windows.count();
  if (index >= task.count) return;
  const int digit =
      DigitReader(task.windows, grid_thread() % task.windows.count(), 32).digit(task.exponents, index);
  GpuPoint term = small_multiple(GpuAddend(task.addends[index]), abs(digit), task.windows.bits);
  if (digit < 0) term = {-term.x, term.y, term.z, -term.t};
  task.partials[grid_thread()] = term;
}

// The blockDim.y threads of a column, a power of two, share out its rows and then add up as a tree.
__global__ void __launch_bounds__(kThreads) sum_columns(ColumnTask task) {
  __shared__ GpuPoint shares[kThreads];
  const unsigned column = min(grid_thread(), task.columns - 1);  // Spare threads repeat the last.
  const GpuPoint* partials = task.partials + column;
  GpuPoint sum = partials[threadIdx.y * task.columns];
#pragma unroll 1
  for (unsigned row = threadIdx.y + blockDim.y; row < task.rows; row += blockDim.y) {
    sum = edwards::add(sum, GpuPoint(partials[row * task.columns]));
  }
  const unsigned own = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
    if (threadIdx.y >= half && threadIdx.y < 2 * half) shares[own] = sum;
    __syncthreads();
    if (threadIdx.y < half) sum = edwards::add(sum, GpuPoint(shares[own + half * blockDim.x]));
  }
  if (threadIdx.y == 0 && grid_thread() < task.columns) task.sums[column] = sum;
}

__global__ void __launch_bounds__(kThreads)
    encode_hashes(const GpuPoint* window_sums, Windows windows, unsigned count, Fe32* encodings) {
  const unsigned index = grid_thread();
  if (index >= count) return;
  const GpuPoint hash = join_windows(window_sums + index * windows.count(), windows);
  encodings[index] = ristretto::encode_point(hash).canonical();
}

}  // namespace

void launch_sum_slices(StreamHandle stream, const SliceTask& task) {
  const dim3 grid(blocks_for(task.payload_count * task.table.windows.count(), kThreads),
                  blocks_for(task.table.words, task.slice_words));
  launch_in_background(sum_slices, grid, kThreads, stream, task);
  check_launch("sum_slices");
}

void launch_base_terms(StreamHandle stream, const BaseTask& task) {
  decode_bases<<<blocks_for(task.count, kWarpThreads), kWarpThreads, 0, stream>>>(task);
  base_terms<<<blocks_for(task.count * task.windows.count(), kThreads), kThreads, 0, stream>>>(task);
  check_launch("base_terms");
}

void launch_sum_columns(StreamHandle stream, const ColumnTask& task, std::size_t spare_threads) {
  unsigned sharers = kThreads;
  while (sharers > 1 && (sharers > task.rows || std::size_t{sharers} * task.columns > spare_threads))
    sharers /= 2;
  const dim3 block(kThreads / sharers, sharers);
  sum_columns<<<blocks_for(task.columns, block.x), block, 0, stream>>>(task);
  check_launch("sum_columns");
}

void launch_encode_hashes(StreamHandle stream, const GpuPoint* window_sums, Windows windows, unsigned count,
                          Fe32* encodings) {
  encode_hashes<<<blocks_for(count, kThreads), kThreads, 0, stream>>>(window_sums, windows, count, encodings);
  check_launch("encode_hashes");
}

}  // namespace freshet::gpu
