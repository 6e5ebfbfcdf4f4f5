#include "core/group/ristretto_terms.hpp"

#include <numeric>

namespace freshet::ristretto {
namespace {

// In field products.
constexpr std::size_t kTermCost = 7;
constexpr std::size_t kBucketCost = 11;

}  // namespace

Windows windows_for(std::span<const Scalar> exponents) {
  unsigned bits = 0;
  for (const Scalar& exponent : exponents) bits = std::max(bits, exponent.bit_width());
  return Windows::cheapest(bits, [&](const Windows& w) {
    // Each sum also ends with about one step that leaves lanes idle.
    return w.count * (kTermCost * exponents.size() + kBucketCost * (w.buckets() + kMaxLanes));
  });
}

Windows windows_for_table(std::size_t bases) {
  return Windows::cheapest(multi_exp::kExponentBits, [&](const Windows& w) {
    return kTermCost * w.count * bases + kBucketCost * w.buckets();
  });
}

// A counting sort. A digit is cheaper to read twice than to keep.
Terms sorted_terms(std::span<const Scalar> exponents, Windows windows, unsigned first, unsigned count) {
  std::vector<std::uint32_t> places(windows.buckets() + 1);
  for (unsigned window = first; window < first + count; ++window) {
    for (const Scalar& exponent : exponents) ++places[std::abs(windows.digit(exponent, window))];
  }
  std::exclusive_scan(places.rbegin(), places.rend(), places.rbegin(), 0U);
  const std::size_t nonzero = places.front();

  Terms terms(count * exponents.size() + kMaxLanes);
  std::uint32_t addend = 0;
  for (unsigned window = first; window < first + count; ++window) {
    for (const Scalar& exponent : exponents) {
      const int digit = windows.digit(exponent, window);
      const auto magnitude = static_cast<std::uint16_t>(std::abs(digit));
      terms[places[magnitude]++] = {addend++, magnitude, digit < 0};
    }
  }
  terms.resize(ceil_div(nonzero, kMaxLanes) * kMaxLanes);
  return terms;
}

}  // namespace freshet::ristretto
