// Charts as SVG with no background, in colours that show on both light and dark ones.
#pragma once

#include <string>
#include <vector>

namespace freshet::lab {

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  std::string name;
  std::string_view colour;
  std::vector<Point> points;  // In order of x, and never negative. Each value holds until the next.
};

struct LineChart {
  std::string title;
  std::string x_label;
  std::vector<Series> series;
};

struct Bar {
  std::string name;
  std::string_view colour;
  double value = 0;
  std::string label;
};

std::string draw_lines(const LineChart& chart);
std::string draw_bars(std::string_view title, const std::vector<Bar>& bars);

// Several charts as one, with two in each row.
std::string draw_in_pairs(const std::vector<std::string>& charts);

}  // namespace freshet::lab
