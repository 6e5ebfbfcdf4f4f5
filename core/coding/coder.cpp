#include "core/coding/coder.hpp"

namespace freshet {
namespace {

Scalar mixing_weight(Rng& rng) {
  const std::uint32_t weight = rng.next<std::uint32_t>() & ((1U << kMixingWeightBits) - 1);
  return Scalar::from_u64(std::max(weight, 1U));
}

}  // namespace

Coefficients mixing_weights(std::size_t count, Rng& rng) {
  Coefficients weights(count);
  for (Scalar& weight : weights) weight = mixing_weight(rng);
  return weights;
}

Coefficients expand_vector_seed(const VectorSeed& seed, std::size_t blocks) {
  Rng::Key key{};
  std::ranges::copy(seed, key.begin());
  Rng stream(key);
  return mixing_weights(blocks, stream);
}

const Scalar& Recoder::next_weight() { return weights_.emplace_back(mixing_weight(rng_)); }

void Recoder::add_source(std::size_t block) {
  sums_.at(block).vartime_add(next_weight(), Scalar::from_u64(1));
}

void Recoder::add_coded(std::span<const Scalar> vector) {
  require(vector.size() == sums_.size(), "one coefficient a block");
  const Scalar weight = next_weight();
  for (std::size_t block = 0; block < sums_.size(); ++block) sums_[block].vartime_add(vector[block], weight);
}

Coefficients Recoder::vector() const {
  Coefficients vector;
  vector.reserve(sums_.size());
  for (const ProductSum& sum : sums_) vector.push_back(sum.reduce());
  return vector;
}

}  // namespace freshet
