#include "daemon/base/units.hpp"

#include <algorithm>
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

std::optional<double> parse_rate(std::string_view text) {
  const auto remove_suffix = [&text](std::string_view suffix, bool in_any_case) {
    const auto same = [&](unsigned char typed, char wanted) {
      return (in_any_case ? std::tolower(typed) : typed) == wanted;
    };
    if (text.size() < suffix.size() ||
        !std::ranges::equal(text.substr(text.size() - suffix.size()), suffix, same))
      return false;
    text.remove_suffix(suffix.size());
    return true;
  };
  const bool is_per_second = remove_suffix("/s", true) || remove_suffix("ps", true);
  // Only its case tells "Mb/s" from "MB/s".
  const bool is_in_bits = remove_suffix("bits", true) || remove_suffix("bit", true) ||
                          (is_per_second && remove_suffix("b", false));
  if (is_in_bits && (text.ends_with('b') || text.ends_with('B'))) return std::nullopt;
  const std::optional<std::uint64_t> amount = parse_size(text);
  if (amount.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*amount) / (is_in_bits ? 8 : 1);
}

}  // namespace freshet
