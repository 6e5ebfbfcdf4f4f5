#include "gpu/coding/coefficients.hpp"

namespace freshet::gpu {
namespace {

template <class Cell>
GpuCoefficients upload_cells(StreamContext& lane, std::span<const Matrix* const> matrices,
                             std::span<const Cell> (Matrix::*cells)() const) {
  std::size_t count = 0;
  for (const Matrix* matrix : matrices) count += (matrix->*cells)().size();
  const Cell* on_gpu = lane.upload<Cell>(count, [&](std::span<Cell> staged) {
    Cell* next = staged.data();
    for (const Matrix* matrix : matrices) {
      const std::span<const Cell> some = (matrix->*cells)();
      next = std::copy_n(some.data(), some.size(), next);
    }
  });
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a narrow cell is exactly one limb.
  return {reinterpret_cast<const std::uint32_t*>(on_gpu), sizeof(Cell) / sizeof(std::uint32_t)};
}

}  // namespace

GpuCoefficients upload_coefficients(StreamContext& lane, std::span<const Matrix* const> matrices) {
  const bool narrow = std::ranges::all_of(
      matrices, [](const Matrix* matrix) { return matrix->narrow_cells().size() == matrix->cells().size(); });
  return narrow ? upload_cells(lane, matrices, &Matrix::narrow_cells)
                : upload_cells(lane, matrices, &Matrix::cells);
}

}  // namespace freshet::gpu
