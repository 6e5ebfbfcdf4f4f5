// Means with their confidence intervals, over the values of a setting. It is SVG, as in chart.hpp.
#pragma once

#include <string>
#include <vector>

#include "tools/lab/report/statistics.hpp"

namespace freshet::lab {

struct IntervalChart {
  struct Value {
    Estimate estimate;      // Never negative.
    bool is_bound = false;  // It is drawn hollow.
  };

  struct Line {
    std::string name;
    std::string_view colour;
    std::vector<Value> values;  // One for each tick.
  };

  std::string title;
  std::string x_label;
  std::vector<std::string> ticks;
  std::vector<double> positions;  // Of the ticks. Without them the ticks are categories, which no line joins.
  std::vector<Line> lines;
};

// An axis is logarithmic if its values are above zero and span a factor of 100.
std::string draw_intervals(const IntervalChart& chart);

}  // namespace freshet::lab
