#include "tools/lab/report/interval_chart.hpp"

#include <algorithm>
#include <numeric>

#include "tools/lab/report/drawing.hpp"

namespace freshet::lab {
namespace {

using namespace drawing;

constexpr double kLogarithmicSpan = 100;
constexpr double kInset = 24;  // Keeps the outer points off the edges.

bool spans_decades(double least, double most) { return least > 0 && most >= kLogarithmicSpan * least; }

std::vector<double> tick_pixels(const IntervalChart& chart) {
  std::vector<double> at = chart.positions;
  if (at.size() < 2) {
    const double pitch = (kRight - kLeft) / static_cast<double>(chart.ticks.size());
    at.clear();
    while (at.size() < chart.ticks.size())
      at.push_back(kLeft + pitch * (static_cast<double>(at.size()) + 0.5));
    return at;
  }
  if (spans_decades(std::ranges::min(at), std::ranges::max(at))) {
    for (double& x : at) x = std::log(x);
  }
  const auto [least, most] = std::ranges::minmax(at);
  for (double& x : at)
    x = std::lerp(kLeft + kInset, kRight - kInset, most > least ? (x - least) / (most - least) : 0.5);
  return at;
}

Axis value_axis(const IntervalChart& chart) {
  double least = INFINITY;
  double most = 0;
  double top = 0;
  for (const IntervalChart::Line& line : chart.lines) {
    for (const auto& [estimate, is_bound] : line.values) {
      least = std::min(least, estimate.mean);
      most = std::max(most, estimate.mean);
      top = std::max(top, estimate.mean + estimate.margin.value_or(0));
    }
  }
  return spans_decades(least, most) ? Axis::logarithmic(least, top) : Axis(top > 0 ? top : 1, 0.001);
}

// Numbers that would overlap are left out. Names are slanted instead.
std::string label_ticks(const IntervalChart& chart, std::span<const double> pixels,
                        std::span<const std::size_t> order) {
  const auto half_width = [&](std::size_t i) {
    return kLetterWidth * static_cast<double>(chart.ticks[i].size()) / 2;
  };
  const double pitch = (kRight - kLeft) / static_cast<double>(order.size());
  const bool slants = chart.positions.empty() &&
                      std::ranges::any_of(order, [&](std::size_t i) { return 2 * half_width(i) > pitch; });
  std::string svg = slants ? "" : text_at({(kLeft + kRight) / 2, kBottom + 38}, "middle", chart.x_label);
  double free_from = 0;
  for (const std::size_t i : order) {
    if (slants) {
      svg += fmt::format("<g transform='translate({} {}) rotate(-25)'>{}</g>\n", px(pixels[i] + 6),
                         px(kBottom + 12), text_at({}, "end", chart.ticks[i]));
    } else if (pixels[i] - half_width(i) >= free_from) {
      svg += text_at({pixels[i], kBottom + 19}, "middle", chart.ticks[i]);
      free_from = pixels[i] + half_width(i);
    }
  }
  return svg;
}

}  // namespace

std::string draw_intervals(const IntervalChart& chart) {
  const std::vector<double> pixels = tick_pixels(chart);
  std::vector<std::size_t> order(pixels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&pixels](std::size_t i) { return pixels[i]; });

  std::string svg;
  const double top = append_legend(svg, chart.lines) + 22;
  const Axis up = value_axis(chart);
  const auto y_of = [&](double value) { return std::lerp(kBottom, top, std::max(0.0, up.fraction(value))); };
  svg += grid(up, top) + label_ticks(chart, pixels, order);

  // Side by side, so that equal values hide no interval.
  const double dodge = chart.positions.empty() ? 9 : 3;
  for (std::size_t n = 0; n < chart.lines.size(); ++n) {
    const IntervalChart::Line& line = chart.lines[n];
    const double shift = dodge * (static_cast<double>(n) - static_cast<double>(chart.lines.size() - 1) / 2);
    std::string path;
    std::string marks;
    for (const std::size_t i : order) {
      const auto& [estimate, is_bound] = line.values[i];
      const std::string x = px(pixels[i] + shift);
      const std::string y = px(y_of(estimate.mean));
      path += fmt::format("{}{} {}", path.empty() ? "M" : "L", x, y);
      if (estimate.margin > 0) {
        marks += fmt::format("<path d='M{} {}m-3 0h6m-3 0V{}m-3 0h6'/>\n", x,
                             px(y_of(estimate.mean + *estimate.margin)),
                             px(y_of(std::max(0.0, estimate.mean - *estimate.margin))));
      }
      marks += fmt::format("<circle cx='{}' cy='{}' r='{}' fill='{}'/>\n", x, y, is_bound ? 4 : 2.5,
                           is_bound ? "none" : line.colour);
    }
    if (!chart.positions.empty()) svg += stroke(path, line.colour, n);
    svg += fmt::format("<g stroke='{}' stroke-width='1.5'>\n{}</g>\n", line.colour, marks);
  }
  return frame(chart.title, svg);
}

}  // namespace freshet::lab
