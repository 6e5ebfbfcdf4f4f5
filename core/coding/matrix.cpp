#include "core/coding/matrix.hpp"

#include <algorithm>

#include "core/field/scalar32.hpp"
#include "core/util/error.hpp"

namespace freshet {
namespace {

// Gauss-Jordan elimination in place: each eliminated column makes room for a column of the inverse. Cells are
// unreduced sums, so a step reduces only its pivot's row and column.
class Elimination {
 public:
  explicit Elimination(const Matrix& matrix) : rows_(matrix.rows(), std::vector<ProductSum>(matrix.rows())) {
    for (std::size_t r = 0; r < rows_.size(); ++r) {
      for (std::size_t c = 0; c < rows_.size(); ++c) rows_[r][c] = sum_of(matrix.row(r)[c]);
    }
  }

  [[nodiscard]] Scalar at(std::size_t row, std::size_t column) const {
    const ProductSum& cell = rows_[row][column];
    return cell.is_empty() ? Scalar{} : cell.reduce();
  }

  void swap_rows(std::size_t a, std::size_t b) { rows_[a].swap(rows_[b]); }

  void eliminate(std::size_t pivot) {
    const std::vector<Cell> pivot_row = scale_to_one(pivot);
    for (std::size_t r = 0; r < rows_.size(); ++r) {
      const Scalar factor = -at(r, pivot);
      if (r == pivot || factor.is_zero()) continue;
      rows_[r][pivot] = {};
      for (const auto& [column, value] : pivot_row) rows_[r][column].add(factor, value);
    }
  }

 private:
  struct Cell {
    std::size_t column;
    Scalar value;
  };

  static ProductSum sum_of(const Scalar& value) {
    return ProductSum::from_limbs({value.limb[0], value.limb[1], value.limb[2], value.limb[3]});
  }

  // Returns the row's cells that are not zero.
  std::vector<Cell> scale_to_one(std::size_t pivot) {
    const Scalar one = Scalar::from_u64(1);
    const Scalar lead = at(pivot, pivot);
    const Scalar scale = lead == one ? one : to_scalar(scalar32::vartime_inverse(low_limbs<8>(lead)));
    std::vector<Cell> cells;
    for (std::size_t c = 0; c < rows_.size(); ++c) {
      const Scalar value = c == pivot ? one : at(pivot, c);
      if (value.is_zero()) continue;
      cells.push_back({c, value * scale});
      rows_[pivot][c] = sum_of(cells.back().value);
    }
    return cells;
  }

  std::vector<std::vector<ProductSum>> rows_;
};

}  // namespace

void Matrix::append_row(std::span<const Scalar> cells) {
  if (cells_.empty()) columns_ = cells.size();
  require(cells.size() == columns_, "rows of a matrix are equally long");
  const auto is_narrow = [](const Scalar& cell) {
    return ((cell.limb[0] >> 32) | cell.limb[1] | cell.limb[2] | cell.limb[3]) == 0;
  };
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
  Elimination elimination(matrix);
  std::vector<std::size_t> swapped_with(size);
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    std::size_t found = pivot;
    while (found < size && elimination.at(found, pivot).is_zero()) ++found;
    if (found == size) return std::nullopt;
    elimination.swap_rows(found, pivot);
    swapped_with[pivot] = found;
    elimination.eliminate(pivot);
  }
  for (std::size_t r = 0; r < size; ++r) {
    for (std::size_t c = 0; c < size; ++c) matrix.row(r)[c] = elimination.at(r, c);
  }
  // Swapping rows of a matrix swaps columns of its inverse.
  for (std::size_t pivot = size; pivot-- > 0;) {
    for (std::size_t r = 0; r < size; ++r)
      std::swap(matrix.row(r)[pivot], matrix.row(r)[swapped_with[pivot]]);
  }
  return matrix;
}

}  // namespace freshet
