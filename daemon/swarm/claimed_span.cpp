#include "daemon/swarm/claimed_span.hpp"

#include <array>
#include <utility>

namespace freshet::swarm {
namespace {

constexpr std::uint64_t kSmallPrime = (std::uint64_t{1} << 31) - 1;

// Congruent, and below 2^34.
std::uint64_t partly_reduced(std::uint64_t value) { return (value & kSmallPrime) + (value >> 31); }

// By Fermat's little theorem.
std::uint64_t small_inverse(std::uint64_t value) {
  std::uint64_t inverse = 1;
  for (std::uint64_t exponent = kSmallPrime - 2; exponent > 0; exponent /= 2) {
    if (exponent % 2 != 0) inverse = inverse * value % kSmallPrime;
    value = value * value % kSmallPrime;
  }
  return inverse;
}

}  // namespace

// A row is zero before its pivot, and one there.
bool ClaimedSpan::insert_row(const Coefficients& vector) {
  std::array<std::uint64_t, kMaxGenerationBlocks> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::size_t size = vector.size();
  std::ranges::transform(vector, sums.begin(),
                         [](const Scalar& value) { return value.limb[0] % kSmallPrime; });
  for (const auto& [pivot, cells] : rows_) {
    const std::uint64_t minus = kSmallPrime - sums[pivot] % kSmallPrime;
    for (std::size_t i = pivot; i < size; ++i) sums[i] += partly_reduced(minus * cells[i]);
  }
  std::size_t pivot = 0;
  while (pivot < size && sums[pivot] % kSmallPrime == 0) ++pivot;
  if (pivot == size) return false;
  const std::uint64_t scale = small_inverse(sums[pivot] % kSmallPrime);
  std::vector<std::uint32_t> cells(size);
  for (std::size_t i = pivot; i < size; ++i)
    cells[i] = static_cast<std::uint32_t>(sums[i] % kSmallPrime * scale % kSmallPrime);
  rows_.push_back({pivot, std::move(cells)});
  return true;
}

bool ClaimedSpan::insert_unit(std::size_t block) {
  return rows_.empty() ? exact_.insert_unit(block) : insert_drawn(unit_vector(dimension(), block));
}

bool ClaimedSpan::insert_drawn(const Coefficients& vector) {
  if (!has_only_units_) return exact_.insert(vector);
  for (std::size_t block = 0; deferred_.empty() && block < dimension(); ++block) {
    if (exact_.contains_unit(block)) insert_row(unit_vector(dimension(), block));
  }
  const bool adds = insert_row(vector);
  if (adds) deferred_.push_back(vector);
  if (deferred_.empty()) rows_.clear();
  return adds;
}

bool ClaimedSpan::insert(const Coefficients& vector) {
  exact();
  has_only_units_ = false;
  return exact_.insert(vector);
}

const Subspace& ClaimedSpan::exact() {
  has_only_units_ &= deferred_.empty();
  for (const Coefficients& vector : std::exchange(deferred_, {})) exact_.insert(vector);
  rows_.clear();
  return exact_;
}

}  // namespace freshet::swarm
