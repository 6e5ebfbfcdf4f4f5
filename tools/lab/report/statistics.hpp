#pragma once

#include <optional>
#include <span>

namespace freshet::lab {

struct Estimate {
  double mean = 0;
  // Half the width of the mean's 95% confidence interval, by Student's t. One value gives none.
  std::optional<double> margin;
};

Estimate estimate_mean(std::span<const double> values);  // Of one or more.

}  // namespace freshet::lab
