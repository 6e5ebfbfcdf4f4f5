#include "core/group/ristretto_codec.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/hash/ristretto_kernels.hpp"

namespace freshet::gpu {
namespace {

constexpr unsigned kThreads = 64;
constexpr unsigned kRunLength = 32;

// A thread makes a run of consecutive multiples of one generator. They must be affine, and by Montgomery's
// trick one inversion serves the run: with P[i] the product of the z before z[i], 1 / z[i] = P[i] / P[i + 1].
// Between the two passes an entry holds x * P[i], y * P[i] and z, so nothing else needs storing.
__global__ void __launch_bounds__(kThreads) build_table(const Fe32* generators, GeneratorTable table) {
  const unsigned entries = table.windows.table_entries();
  const unsigned first = (blockIdx.y * kThreads + threadIdx.x) * kRunLength;
  if (first >= entries) return;
  const unsigned length = min(kRunLength, entries - first);
  TableEntry* run = table.entries + std::size_t{blockIdx.x} * entries + first;

  GpuPoint generator;
  ristretto::decode_point(generators[blockIdx.x], generator);
  const GpuAddend step = GpuAddend::from_affine(generator.x, generator.y);

  GpuPoint multiple = small_multiple(step, first, table.windows.bits);
  Fe32 product = ristretto::Constants<Fe32>::one();
#pragma unroll 1
  for (unsigned i = 0; i < length; ++i) {
    run[i] = {{multiple.x * product, multiple.y * product, multiple.z}};
    product = product * multiple.z;
    multiple = edwards::add(multiple, step);
  }

  Fe32 inverse = edwards::field_inverse(product);
#pragma unroll 1
  for (unsigned i = length; i-- > 0;) {
    const auto [scaled_x, scaled_y, z] = run[i].halved;
    run[i] = TableEntry::from_affine(scaled_x * inverse, scaled_y * inverse);
    inverse = inverse * z;
  }
}

}  // namespace

void launch_build_table(StreamHandle stream, const Fe32* generators, const GeneratorTable& table) {
  const dim3 grid(table.words, blocks_for(table.windows.table_entries(), kThreads * kRunLength));
  build_table<<<grid, kThreads, 0, stream>>>(generators, table);
  check_launch("build_table");
}

}  // namespace freshet::gpu
