// The parts that all charts are made of.
#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "tools/lab/report/chart.hpp"
#include "tools/lab/report/markup.hpp"

namespace freshet::lab::drawing {

inline constexpr int kWidth = 560;
inline constexpr int kHeight = 320;
inline constexpr double kLeft = 56;
inline constexpr double kRight = kWidth - 20;
inline constexpr double kTop = 44;
inline constexpr double kBottom = kHeight - 46;
inline constexpr double kLetterWidth = 7;
inline constexpr std::string_view kInk = "#768390";

// Lines often coincide, above all at zero; each shows through the gaps of the later ones.
inline constexpr std::array<std::string_view, 4> kDashes{"none", "14 4", "8 6", "3 7"};

// From zero to a round number in round steps, or from one power of ten to another.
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

  static Axis logarithmic(double least, double most) {
    Axis axis(1, 1);
    axis.first_power_ = static_cast<int>(std::floor(std::log10(least)));
    axis.steps_ = static_cast<int>(std::ceil(std::log10(most))) - *axis.first_power_;
    return axis;
  }

  [[nodiscard]] int steps() const { return steps_; }
  [[nodiscard]] double fraction(double value) const {
    return first_power_ ? (std::log10(value) - *first_power_) / steps_ : value / (step_ * steps_);
  }
  [[nodiscard]] std::string label(int step) const {
    if (first_power_)
      return fixed_point(std::pow(10, *first_power_ + step), std::max(0, -*first_power_ - step));
    return fixed_point(step * step_, std::max(0, static_cast<int>(std::ceil(-std::log10(step_) - 1e-9))));
  }

 private:
  double step_ = 1;
  int steps_ = 1;
  std::optional<int> first_power_;
};

inline std::string px(double position) { return fixed_point(position, 1); }

inline std::string text_at(Point at, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{}' y='{}' text-anchor='{}'>{}</text>\n", px(at.x), px(at.y), anchor,
                     escaped(text));
}

inline std::string rule(double y, std::string_view opacity) {
  return fmt::format("<path d='M{} {}H{}' stroke='{}' opacity='{}'/>\n", px(kLeft), px(y), px(kRight), kInk,
                     opacity);
}

inline std::string grid(const Axis& up, double top) {
  std::string svg;
  for (int i = 0; i <= up.steps(); ++i) {
    const double y = std::lerp(kBottom, top, static_cast<double>(i) / up.steps());
    svg += rule(y, i == 0 ? "0.7" : "0.2") + text_at({kLeft - 8, y + 4}, "end", up.label(i));
  }
  return svg;
}

inline std::string stroke(std::string_view path, std::string_view colour, std::size_t index) {
  return fmt::format(
      "<path d='{}' fill='none' stroke='{}' stroke-width='2.5' stroke-linejoin='round' "
      "stroke-dasharray='{}'/>\n",
      path, colour, kDashes[index % kDashes.size()]);
}

inline std::string frame(std::string_view title, std::string_view body) {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' role='img' width='{}' height='{}' viewBox='0 0 {} {}' "
      "font-family='system-ui, sans-serif' font-size='12' fill='{}'>\n{}\n<text x='12' y='22' font-size='15' "
      "font-weight='600'>{}</text>\n{}</svg>\n",
      kWidth, kHeight, kWidth, kHeight, kInk, text_element("title", title), escaped(title), body);
}

// Returns the height of its last row.
template <class Line>
double append_legend(std::string& svg, const std::vector<Line>& all) {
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

}  // namespace freshet::lab::drawing
