#include "tools/lab/report/statistics.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace freshet::lab {
namespace {

// The 97.5th percentile. Beyond the table, Fisher's series in 1 / degrees is within 0.001.
double student_t(std::size_t degrees) {
  constexpr std::array kTable{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
  if (degrees <= kTable.size()) return kTable.at(degrees - 1);
  const double x = 1 / static_cast<double>(degrees);
  return 1.95996 + x * (2.37227 + x * (2.82250 + x * 2.55585));
}

}  // namespace

Estimate estimate_mean(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  if (values.size() == 1) return {mean};
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, student_t(values.size() - 1) * std::sqrt(squares / (count - 1) / count)};
}

}  // namespace freshet::lab
