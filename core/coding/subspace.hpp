#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "core/coding/matrix.hpp"
#include "core/coding/words.hpp"

namespace freshet {

// A set of blocks within one generation.
using BlockMask = std::bitset<kMaxGenerationBlocks>;

// The span of the coefficient vectors seen so far: the progressive half of decoding, which touches no
// payload. It keeps a basis of the orthogonal complement, so that a step needs no inversion and costs
// about 3 * rank * (dimension - rank) products. A span of unit vectors alone is just a mask.
class Subspace {
 public:
  explicit Subspace(std::size_t dimension) : dimension_(dimension) {}

  [[nodiscard]] std::size_t dimension() const { return dimension_; }
  [[nodiscard]] std::size_t rank() const { return pivots_.count(); }
  [[nodiscard]] bool is_full() const { return rank() == dimension_; }

  // Far cheaper than inserting: a vector outside the span most often shows it after `rank` products.
  [[nodiscard]] bool contains(std::span<const Scalar> vector) const;
  [[nodiscard]] bool contains_unit(std::size_t block) const;

  // True when the vector was outside the span, which then includes it.
  bool insert(std::span<const Scalar> vector);
  bool insert_unit(std::size_t block);

 private:
  // Zero outside `free_column` and the columns in dense_columns_.
  struct Normal {
    std::size_t free_column;
    Scalar at_free_column;
    Coefficients at_dense_columns;
  };

  void expand_mask();
  [[nodiscard]] Scalar dot(const Normal& normal, std::span<const Scalar> vector) const;

  std::size_t dimension_;
  BlockMask pivots_;
  std::vector<std::size_t> dense_columns_;  // Pivots gained since the first vector that was no unit.
  std::vector<Normal> normals_;             // Empty until then.
};

Coefficients unit_vector(std::size_t dimension, std::size_t block);

}  // namespace freshet
