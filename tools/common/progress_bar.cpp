#include "tools/common/progress_bar.hpp"

#include <cmath>
#include <utility>

#include <sys/ioctl.h>
#include <unistd.h>

#include "daemon/base/console.hpp"
#include "daemon/base/text.hpp"

namespace freshet::tools {
namespace {

constexpr Duration kRateWindow = std::chrono::seconds(3);
constexpr std::size_t kWidestBar = 30;
constexpr std::size_t kNarrowestBar = 5;

std::string time_left(double bytes, double rate) {
  constexpr double kLongest = 100 * 3600;
  if (rate <= 0 || bytes / rate >= kLongest) return "-:--";
  const auto seconds = static_cast<long>(std::ceil(bytes / rate));
  const auto two_digits = [](long value) { return fmt::format("{}{}", value < 10 ? "0" : "", value); };
  const std::string minutes = seconds < 3600
                                  ? fmt::format("{}", seconds / 60)
                                  : fmt::format("{}:{}", seconds / 3600, two_digits(seconds / 60 % 60));
  return fmt::format("{}:{}", minutes, two_digits(seconds % 60));
}

}  // namespace

double RateMeter::update(Instant now, std::uint64_t bytes) {
  samples_.emplace_back(now, bytes);
  while (samples_.size() > 2 && now - samples_.front().first > kRateWindow) samples_.pop_front();
  const auto [then, before] = samples_.front();
  return now > then && bytes > before ? static_cast<double>(bytes - before) / to_seconds(now - then) : 0;
}

std::string format_progress(std::uint64_t done, std::uint64_t total, double rate, std::string_view details,
                            std::size_t columns) {
  const auto bytes = static_cast<double>(done);
  const double fraction = total == 0 ? 1 : bytes / static_cast<double>(total);
  std::string text = fmt::format("{}% of {}  {}/s  {} left  {}", static_cast<int>(100 * fraction),
                                 human_bytes(static_cast<double>(total)), human_bytes(rate),
                                 time_left(static_cast<double>(total) - bytes, rate), details);
  // The figures' length varies; the bar is sized for their longest, so that it stands still.
  constexpr std::size_t kFigureColumns = 69;
  if (columns >= kFigureColumns + kNarrowestBar) {
    const std::size_t width = std::min(kWidestBar, columns - kFigureColumns);
    const auto filled = static_cast<std::size_t>(fraction * static_cast<double>(width));
    text = fmt::format("[{}{}] {}", std::string(filled, '#'), std::string(width - filled, '-'), text);
  }
  return text.substr(0, columns);
}

// One short of the terminal's width, as some terminals wrap on writing the last column.
std::size_t StatusLine::columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1U : 79;
}

void StatusLine::show(std::string_view text) {
  if (isatty(STDERR_FILENO) == 0) return;
  post_to_stderr(fmt::format("\r{}\x1b[K", text.substr(0, columns())), Importance::kProgress);
  shown_ = true;
}

void StatusLine::clear() {
  if (std::exchange(shown_, false)) post_to_stderr("\r\x1b[K", Importance::kEvent);
}

}  // namespace freshet::tools
