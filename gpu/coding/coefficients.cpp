#include "gpu/coding/coefficients.hpp"

namespace freshet::gpu {
namespace {

// A page ahead, because the hardware's prefetcher stops at the end of each.
constexpr std::uintptr_t kPrefetchBytes = 4096;

// False if that cuts a cell short.
bool pack_low_limbs(std::span<const Scalar> cells, std::uint32_t* packed) {
  std::uint64_t low_bits = 0;
  std::uint64_t high_bits = 0;
  for (const Scalar& cell : cells) {
    __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(&cell) + kPrefetchBytes));
    low_bits |= cell.limb[0];
    high_bits |= cell.limb[1] | cell.limb[2] | cell.limb[3];
    *packed++ = static_cast<std::uint32_t>(cell.limb[0]);
  }
  return (low_bits >> 32 | high_bits) == 0;
}

CardCoefficients upload_whole(Lane& lane, std::span<const Matrix* const> matrices, std::size_t count) {
  const auto* whole = lane.upload<Scalar>(count, [&](std::span<Scalar> staged) {
    auto next = staged.begin();
    for (const Matrix* matrix : matrices) next = std::ranges::copy(matrix->cells(), next).out;
  });
  return {reinterpret_cast<const std::uint32_t*>(whole), 8};
}

}  // namespace

CardCoefficients upload_coefficients(Lane& lane, std::span<const Matrix* const> matrices) {
  std::size_t count = 0;
  for (const Matrix* matrix : matrices) count += matrix->cells().size();
  const std::span<std::uint32_t> packed = lane.mapped<std::uint32_t>(count);
  std::uint32_t* to = packed.data();
  for (const Matrix* matrix : matrices) {
    if (!pack_low_limbs(matrix->cells(), to)) return upload_whole(lane, matrices, count);
    to += matrix->cells().size();
  }
  auto* on_card = lane.scratch<std::uint32_t>(count);
  lane.copy(on_card, packed.data(), packed.size_bytes());
  return {on_card, 1};
}

}  // namespace freshet::gpu
