#include "core/coding/subspace.hpp"

namespace freshet {
namespace {

// A normal is as good at any scale, so these two leave out the same constant factor.
Scalar scaled_product(const Scalar& a, const Scalar& b) {
  ProductSum sum;
  sum.add(a, b);
  return sum.reduce_scaled();
}

Scalar scaled_sum(const Scalar& a, const Scalar& b, const Scalar& c, const Scalar& d) {
  ProductSum sum;
  sum.add(a, b);
  sum.add(c, d);
  return sum.reduce_scaled();
}

}  // namespace

Coefficients unit_vector(std::size_t dimension, std::size_t block) {
  Coefficients vector(dimension);
  vector.at(block) = Scalar::from_u64(1);
  return vector;
}

void Subspace::expand_mask() {
  for (std::size_t column = 0; column < dimension_; ++column) {
    if (!pivots_[column]) normals_.push_back({column, Scalar::from_u64(1), {}});
  }
}

Scalar Subspace::dot(const Normal& normal, std::span<const Scalar> vector) const {
  ProductSum sum;
  sum.vartime_add(normal.at_free_column, vector[normal.free_column]);
  for (std::size_t i = 0; i < dense_columns_.size(); ++i) {
    sum.vartime_add(normal.at_dense_columns[i], vector[dense_columns_[i]]);
  }
  return sum.reduce();
}

bool Subspace::contains(std::span<const Scalar> vector) const {
  require(vector.size() == dimension_, "one coefficient a block");
  if (!normals_.empty()) {
    return std::ranges::all_of(normals_, [&](const Normal& normal) { return dot(normal, vector).is_zero(); });
  }
  for (std::size_t column = 0; column < dimension_; ++column) {
    if (!pivots_[column] && !vector[column].is_zero()) return false;
  }
  return true;
}

bool Subspace::contains_unit(std::size_t block) const {
  require(block < dimension_, "the block is in the generation");
  return pivots_[block] && (normals_.empty() || contains(unit_vector(dimension_, block)));
}

bool Subspace::insert_unit(std::size_t block) {
  require(block < dimension_, "the block is in the generation");
  if (!normals_.empty()) return insert(unit_vector(dimension_, block));
  if (pivots_[block]) return false;
  pivots_.set(block);
  return true;
}

bool Subspace::insert(std::span<const Scalar> vector) {
  require(vector.size() == dimension_, "one coefficient a block");
  if (normals_.empty()) expand_mask();

  Coefficients dots;
  dots.reserve(normals_.size());
  for (const Normal& normal : normals_) dots.push_back(dot(normal, vector));
  const auto found = std::ranges::find_if_not(dots, &Scalar::is_zero);
  if (found == dots.end()) return false;

  // Each other normal n becomes (v . spent) n - (v . n) spent, which is orthogonal to v.
  const Scalar spent_dot = *found;
  const auto position = normals_.begin() + (found - dots.begin());
  const Normal spent = std::move(*position);
  normals_.erase(position);
  dots.erase(found);
  for (std::size_t n = 0; n < normals_.size(); ++n) {
    Normal& normal = normals_[n];
    const Scalar minus_dot = -dots[n];
    for (std::size_t i = 0; i < dense_columns_.size(); ++i) {
      Scalar& cell = normal.at_dense_columns[i];
      cell = scaled_sum(spent_dot, cell, minus_dot, spent.at_dense_columns[i]);
    }
    normal.at_dense_columns.push_back(scaled_product(minus_dot, spent.at_free_column));
    normal.at_free_column = scaled_product(spent_dot, normal.at_free_column);
  }
  dense_columns_.push_back(spent.free_column);
  pivots_.set(spent.free_column);
  return true;
}

}  // namespace freshet
