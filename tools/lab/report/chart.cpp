#include "tools/lab/report/chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/lab/report/markup.hpp"

namespace freshet::lab {
namespace {

constexpr int kWidth = 560;
constexpr int kHeight = 320;
constexpr double kLeft = 56;
constexpr double kRight = kWidth - 20;
constexpr double kTop = 44;
constexpr double kBottom = kHeight - 46;
constexpr double kLetterWidth = 7;
constexpr std::string_view kInk = "#768390";

// Lines often coincide, above all at zero; each shows through the gaps of the later ones.
constexpr std::array<std::string_view, 4> kDashes{"none", "14 4", "8 6", "3 7"};

// From zero to a round number, in round steps.
class Axis {
 public:
  Axis(double most, double least_step) {
    constexpr double kMaxSteps = 6;
    const double wanted = std::max(most / kMaxSteps, least_step);
    const double power = std::pow(10, std::floor(std::log10(wanted)));
    for (const double factor : {10, 5, 2, 1}) {
      if (factor * power >= wanted) step_ = factor * power;
    }
    steps_ = std::max(1, static_cast<int>(std::ceil(most / step_)));
  }

  [[nodiscard]] int steps() const { return steps_; }
  [[nodiscard]] double fraction(double value) const { return value / (step_ * steps_); }
  [[nodiscard]] std::string label(int step) const {
    return fixed_point(step * step_, std::max(0, static_cast<int>(std::ceil(-std::log10(step_) - 1e-9))));
  }

 private:
  double step_ = 1;
  int steps_ = 1;
};

std::string px(double position) { return fixed_point(position, 1); }

std::string text_at(Point at, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{}' y='{}' text-anchor='{}'>{}</text>\n", px(at.x), px(at.y), anchor,
                     escaped(text));
}

std::string rule(double y, std::string_view opacity) {
  return fmt::format("<path d='M{} {}H{}' stroke='{}' opacity='{}'/>\n", px(kLeft), px(y), px(kRight), kInk,
                     opacity);
}

std::string stroke(std::string_view path, std::string_view colour, std::size_t index) {
  return fmt::format(
      "<path d='{}' fill='none' stroke='{}' stroke-width='2.5' stroke-linejoin='round' "
      "stroke-dasharray='{}'/>\n",
      path, colour, kDashes[index % kDashes.size()]);
}

std::string frame(std::string_view title, std::string_view body) {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' role='img' width='{}' height='{}' viewBox='0 0 {} {}' "
      "font-family='system-ui, sans-serif' font-size='12' fill='{}'>\n{}\n<text x='12' y='22' font-size='15' "
      "font-weight='600'>{}</text>\n{}</svg>\n",
      kWidth, kHeight, kWidth, kHeight, kInk, text_element("title", title), escaped(title), body);
}

// Returns the height of its last row.
double append_legend(std::string& svg, const std::vector<Series>& all) {
  constexpr double kKeyWidth = 32;
  Point at{kLeft, kTop};
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double width = kKeyWidth + kLetterWidth * static_cast<double>(all[i].name.size()) + 22;
    if (at.x + width > kWidth) at = {kLeft, at.y + 18};
    svg += stroke(fmt::format("M{} {}h{}", px(at.x), px(at.y), px(kKeyWidth)), all[i].colour, i);
    svg += text_at({at.x + kKeyWidth + 6, at.y + 4}, "start", all[i].name);
    at.x += width;
  }
  return at.y;
}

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
  for (int i = 0; i <= up.steps(); ++i) {
    const double y = std::lerp(kBottom, top, static_cast<double>(i) / up.steps());
    svg += rule(y, i == 0 ? "0.7" : "0.2") + text_at({kLeft - 8, y + 4}, "end", up.label(i));
  }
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

}  // namespace freshet::lab
