#include "daemon/base/units.hpp"

#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>
#include <string>

namespace freshet {

std::optional<std::uint64_t> parse_size(std::string_view text) {
  constexpr double kLargest = 1e18;
  const char* start = std::to_address(text.begin());
  const char* end = start + text.size();
  double value = 0;
  const auto [after, error] = std::from_chars(start, end, value, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;

  std::string unit;
  for (const char c : std::string_view(after, end)) {
    if (c != ' ') unit += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  if (unit.ends_with('b')) unit.pop_back();
  if (!unit.empty()) {
    const std::size_t power = std::string_view("kmgt").find(unit.front());
    if (power == std::string_view::npos || (unit.size() > 1 && unit.substr(1) != "i")) return std::nullopt;
    value *= std::pow(unit.size() > 1 ? 1024 : 1000, power + 1);
  }
  return value >= 0 && value < kLargest ? std::optional<std::uint64_t>(std::llround(value)) : std::nullopt;
}

}  // namespace freshet
