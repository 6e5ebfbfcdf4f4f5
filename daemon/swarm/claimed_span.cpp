#include "daemon/swarm/claimed_span.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

constexpr std::uint64_t kSmallPrime = (std::uint64_t{1} << 31) - 1;

}  // namespace

bool ClaimedSpan::insert_row(const Coefficients& vector) {
  std::vector<std::uint32_t> cells(vector.size());
  std::ranges::transform(vector, cells.begin(), [](const Scalar& value) {
    return static_cast<std::uint32_t>(value.limb[0] % kSmallPrime);
  });
  for (const Row& row : rows_) {
    if (cells[row.pivot] == 0) continue;
    const std::uint64_t scale = row.cells[row.pivot];
    const std::uint64_t minus = kSmallPrime - cells[row.pivot];
    // Each product is below 2^62, so their sum fits.
    for (std::size_t i = 0; i < cells.size(); ++i)
      cells[i] = static_cast<std::uint32_t>((scale * cells[i] + minus * row.cells[i]) % kSmallPrime);
  }
  const auto pivot = static_cast<std::size_t>(std::ranges::find_if(cells, std::identity{}) - cells.begin());
  if (pivot == cells.size()) return false;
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
