#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/field/scalar.hpp"

namespace freshet {

// One field element for each block of a generation, or for each input of a combination.
using Coefficients = std::vector<Scalar>;

// Row-major, over GF(q).
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns) : columns_(columns), cells_(rows * columns) {}

  [[nodiscard]] std::size_t rows() const { return columns_ == 0 ? 0 : cells_.size() / columns_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::span<const Scalar> cells() const { return cells_; }
  [[nodiscard]] std::span<const Scalar> row(std::size_t index) const {
    return cells().subspan(index * columns_, columns_);
  }
  std::span<Scalar> row(std::size_t index) {
    narrow_cells_.clear();
    return std::span(cells_).subspan(index * columns_, columns_);
  }

  // The cells in an eighth of the memory, if each fits 32 bits, as mixing weights do, and all came from
  // append_row. Otherwise empty.
  [[nodiscard]] std::span<const std::uint32_t> narrow_cells() const { return narrow_cells_; }

  void reserve(std::size_t cells) {
    cells_.reserve(cells);
    narrow_cells_.reserve(cells);
  }
  // The first row sets the width.
  void append_row(std::span<const Scalar> cells);

  friend bool operator==(const Matrix& a, const Matrix& b) {
    return a.columns_ == b.columns_ && a.cells_ == b.cells_;
  }

 private:
  std::size_t columns_ = 0;
  std::vector<Scalar> cells_;
  std::vector<std::uint32_t> narrow_cells_;
};

// Empty when the square matrix is singular. Zeros are skipped, so unit rows cost next to nothing.
std::optional<Matrix> invert(Matrix matrix);

}  // namespace freshet
