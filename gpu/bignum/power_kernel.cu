#include "core/bignum/exponentiation.hpp"
#include "gpu/bignum/power_kernel.hpp"
#include "gpu/bignum/team_ring.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kBlockThreads = 128;
constexpr int kLongExponentBits = 128;  // Beyond this a launch takes milliseconds.

// R^2 is reached without a division: doubling R gives the Montgomery form of 2^(bits of R / 64), and six
// squares make that the form of R.
constexpr int kRadixSquares = 6;

struct RadixPowers {
  Slice one;      // R
  Slice squared;  // R^2
};

__device__ __forceinline__ RadixPowers radix_powers(const TeamRing& ring, int modulus_bits, int radix_bits) {
  Slice power = ring.small_power_of_two(modulus_bits - 1);
  for (int exponent = modulus_bits - 1; ring.anyone(exponent < radix_bits); ++exponent) {
    assign_if(exponent < radix_bits, power, ring.doubled(power));
  }
  const Slice one = power;
  FRESHET_NO_UNROLL
  for (int i = 0; i < radix_bits >> kRadixSquares; ++i) power = ring.doubled(power);
  FRESHET_NO_UNROLL
  for (int i = 0; i < kRadixSquares; ++i) power = ring.square(power);
  return {one, power};
}

// A team a job. Threads without a job keep step on another's, because shuffles need the whole warp.
__global__ void __launch_bounds__(kBlockThreads, 4) raise_to_powers(const PowerTask task) {
  const PowerShape shape = task.shape;
  const Team team(shape.slices);
  const unsigned warp_jobs = kWarpThreads / shape.slices;
  const unsigned first_job = grid_thread() / kWarpThreads * warp_jobs;
  if (first_job >= task.count) return;
  const unsigned place = threadIdx.x % kWarpThreads / shape.slices;
  const bool has_job = place < warp_jobs && first_job + place < task.count;
  const std::size_t job = has_job ? first_job + place : first_job;
  const std::size_t slice = job * shape.slices + team.rank();

  const TeamRing ring(team, task.moduli[slice]);
  const RadixPowers radix = radix_powers(ring, task.modulus_bits[job], shape.slices * kSliceBits);
  const Slice base = ring.product(radix.squared, Slice(task.bases[slice]));

  const WindowedExponent exponent{task.exponents + job * shape.exponent_limbs(), shape.exponent_bits,
                                  shape.window_bits()};
  Slice* const table = task.tables + (std::size_t{grid_thread()} << exponent.window_bits);
  fill_digit_powers(ring, radix.one, base, exponent.window_bits, table);
  const Slice power = windowed_power(ring, table, exponent);

  const Slice result = ring.product(power, Slice{team.rank() == 0 ? 1U : 0U});
  if (has_job) task.results[slice] = result;
}

std::size_t threads_for(PowerShape shape, std::size_t count) {
  return std::size_t{blocks_for(count, kWarpThreads / shape.slices)} * kWarpThreads;
}

}  // namespace

std::size_t power_table_slices(PowerShape shape, std::size_t count) {
  return threads_for(shape, count) << shape.window_bits();
}

void launch_powers(StreamHandle stream, const PowerTask& task) {
  const unsigned blocks = blocks_for(threads_for(task.shape, task.count), kBlockThreads);
  if (task.shape.exponent_bits > kLongExponentBits) {
    launch_in_background(raise_to_powers, blocks, kBlockThreads, stream, task);
  } else {
    raise_to_powers<<<blocks, kBlockThreads, 0, stream>>>(task);
  }
  check_launch("modular exponentiation");
}

}  // namespace freshet::gpu
