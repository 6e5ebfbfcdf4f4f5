#include "core/coding/matrix.hpp"

#include <algorithm>
#include <utility>

#include "core/util/error.hpp"

namespace freshet {
namespace {

// One Gauss-Jordan step in place: the eliminated column makes room for a column of the inverse.
void eliminate(Matrix& matrix, std::size_t pivot) {
  const Scalar one = Scalar::from_u64(1);
  const std::span<Scalar> pivot_row = matrix.row(pivot);
  if (const Scalar lead = std::exchange(pivot_row[pivot], one); lead != one) {
    const Scalar scale = inverse(lead);
    for (Scalar& cell : pivot_row) cell = cell * scale;
  }
  for (std::size_t r = 0; r < matrix.rows(); ++r) {
    const std::span<Scalar> row = matrix.row(r);
    if (r == pivot || row[pivot].is_zero()) continue;
    const Scalar factor = std::exchange(row[pivot], Scalar{});
    for (std::size_t c = 0; c < row.size(); ++c) {
      if (!pivot_row[c].is_zero()) row[c] = row[c] - factor * pivot_row[c];
    }
  }
}

}  // namespace

void Matrix::append_row(std::span<const Scalar> cells) {
  if (cells_.empty()) columns_ = cells.size();
  require(cells.size() == columns_, "rows of a matrix are equally long");
  const auto is_narrow = [](const Scalar& cell) { return cell.bit_width() <= 32; };
  if (narrow_cells_.size() == cells_.size() && std::ranges::all_of(cells, is_narrow)) {
    for (const Scalar& cell : cells) narrow_cells_.push_back(cell.bits(0, 32));
  } else {
    narrow_cells_.clear();
  }
  cells_.insert(cells_.end(), cells.begin(), cells.end());
}

std::optional<Matrix> invert(Matrix matrix) {
  const std::size_t size = matrix.rows();
  require(size == matrix.columns(), "only a square matrix has an inverse");
  std::vector<std::size_t> swapped_with(size);
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    std::size_t found = pivot;
    while (found < size && matrix.row(found)[pivot].is_zero()) ++found;
    if (found == size) return std::nullopt;
    if (found != pivot) std::ranges::swap_ranges(matrix.row(found), matrix.row(pivot));
    swapped_with[pivot] = found;
    eliminate(matrix, pivot);
  }
  // Swapping rows of a matrix swaps columns of its inverse.
  for (std::size_t pivot = size; pivot-- > 0;) {
    for (std::size_t r = 0; r < size; ++r)
      std::swap(matrix.row(r)[pivot], matrix.row(r)[swapped_with[pivot]]);
  }
  return matrix;
}

}  // namespace freshet
