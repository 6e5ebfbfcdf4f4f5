#include "tools/lab/report/chart.hpp"

#include <algorithm>

#include "tools/lab/report/drawing.hpp"

namespace freshet::lab {
namespace {

using namespace drawing;

// At most one step a pixel, so that a long run makes no large file.
std::string staircase(const std::vector<Point>& pixels) {
  Point pen = pixels.front();
  std::string path = fmt::format("M{} {}", px(pen.x), px(pen.y));
  for (std::size_t i = 1; i < pixels.size(); ++i) {
    const Point next = pixels[i];
    const bool ends_pixel = i + 1 == pixels.size() || std::floor(pixels[i + 1].x) > std::floor(next.x);
    if (!ends_pixel || next.y == pen.y) continue;
    path += fmt::format("H{}V{}", px(next.x), px(next.y));
    pen = next;
  }
  return fmt::format("{}H{}", path, px(pixels.back().x));
}

}  // namespace

std::string draw_lines(const LineChart& chart) {
  Point most;
  for (const Series& series : chart.series) {
    for (const Point& point : series.points) most = {std::max(most.x, point.x), std::max(most.y, point.y)};
  }
  const Axis across(most.x > 0 ? most.x : 1, 0.001);
  const Axis up(most.y, 1);

  std::string svg;
  const double top = append_legend(svg, chart.series) + 22;
  svg += grid(up, top);
  for (int i = 0; i <= across.steps(); ++i) {
    const double x = std::lerp(kLeft, kRight, static_cast<double>(i) / across.steps());
    svg += text_at({x, kBottom + 19}, "middle", across.label(i));
  }
  svg += text_at({(kLeft + kRight) / 2, kBottom + 38}, "middle", chart.x_label);

  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    if (series.points.empty()) continue;
    std::vector<Point> pixels = series.points;
    for (auto& [x, y] : pixels) {
      x = std::lerp(kLeft, kRight, across.fraction(x));
      y = std::lerp(kBottom, top, up.fraction(y));
    }
    svg += stroke(staircase(pixels), series.colour, i);
    svg += fmt::format("<circle cx='{}' cy='{}' r='4' fill='{}'/>\n", px(pixels.back().x),
                       px(pixels.back().y), series.colour);
  }
  return frame(chart.title, svg);
}

std::string draw_bars(std::string_view title, const std::vector<Bar>& bars) {
  constexpr double kStart = 100;
  constexpr double kLongest = kRight - kStart - 110;  // The rest is for the label.
  double most = 0;
  for (const Bar& bar : bars) most = std::max(most, bar.value);
  const double pitch = std::min(60.0, (kHeight - kTop - 16) / static_cast<double>(bars.size()));

  std::string svg;
  double y = kTop + pitch / 2;
  for (const Bar& bar : bars) {
    const double length = most > 0 ? kLongest * bar.value / most : 0;
    svg += fmt::format("<rect x='{}' y='{}' width='{}' height='{}' rx='3' fill='{}'/>\n", px(kStart),
                       px(y - 0.3 * pitch), px(length), px(0.6 * pitch), bar.colour);
    svg += text_at({kStart - 10, y + 4}, "end", bar.name) +
           text_at({kStart + length + 8, y + 4}, "start", bar.label);
    y += pitch;
  }
  return frame(title, svg);
}

std::string draw_in_pairs(const std::vector<std::string>& charts) {
  std::string body;
  for (std::size_t i = 0; i < charts.size(); ++i)
    body +=
        fmt::format("<g transform='translate({} {})'>\n{}</g>\n", i % 2 * kWidth, i / 2 * kHeight, charts[i]);
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}'>\n{2}</svg>\n",
      2 * kWidth, (charts.size() + 1) / 2 * kHeight, body);
}

}  // namespace freshet::lab
