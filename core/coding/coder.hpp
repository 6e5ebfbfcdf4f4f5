// The coefficient side of encoding and recoding. A Backend applies the same weights to the payloads.
#pragma once

#include <array>
#include <span>

#include "core/coding/matrix.hpp"
#include "core/util/random.hpp"

namespace freshet {

// One limb of the AVX2 kernel: a ninth of the cost of a full weight. A fresh combination then misses a
// direction that the sender holds with probability 2^-28.
inline constexpr unsigned kMixingWeightBits = 28;

using VectorSeed = std::array<std::uint8_t, 16>;

// Never zero, so that no combination of independent inputs is.
Coefficients mixing_weights(std::size_t count, Rng& rng);

// The vector of a packet mixed from a whole generation, which an offer names by its seed alone.
Coefficients expand_vector_seed(const VectorSeed& seed, std::size_t blocks);

// Builds a random combination of packets without decoding them: add each packet's vector in turn.
class Recoder {
 public:
  Recoder(std::size_t blocks, Rng& rng) : sums_(blocks), rng_(rng) {}

  void add_source(std::size_t block);
  void add_coded(std::span<const Scalar> vector);

  // What to multiply each payload by, in the order added.
  [[nodiscard]] const Coefficients& weights() const { return weights_; }
  // The new packet's vector over the generation's blocks.
  [[nodiscard]] Coefficients vector() const;

 private:
  const Scalar& next_weight();

  std::vector<ProductSum> sums_;
  Coefficients weights_;
  Rng& rng_;
};

}  // namespace freshet
