#include "daemon/base/units.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>

#include "daemon/base/text.hpp"

namespace freshet {
namespace {

// Other programs read a bare number as kilobytes, megabytes or megabits. Few mean a count of bytes below
// this.
constexpr std::uint64_t kMinBareBytes = 100'000;

struct TimeUnit {
  std::string_view names;  // Each between spaces.
  double seconds;
};

constexpr auto kTimeUnits = std::to_array<TimeUnit>({{" us ", 1e-6},
                                                     {" ms msec ", 1e-3},
                                                     {" s sec secs second seconds ", 1},
                                                     {" m min mins minute minutes ", 60},
                                                     {" h hr hrs hour hours ", 3600},
                                                     {" d day days ", 86'400}});

std::string without_spaces(std::string_view text) {
  std::string joined(text);
  std::erase(joined, ' ');
  return joined;
}

bool is_small_bare_number(std::string_view text) {
  const std::uint64_t bytes = parse_size(text).value_or(0);
  return bytes > 0 && bytes < kMinBareBytes &&
         text.find_first_not_of("0123456789. ") == std::string_view::npos;
}

// Takes the letters and spaces at the start.
std::string take_unit(std::string_view& text) {
  std::string unit;
  for (; !text.empty(); text.remove_prefix(1)) {
    const auto letter = static_cast<unsigned char>(text.front());
    if (letter == ' ') continue;
    if (std::isalpha(letter) == 0) break;
    unit += static_cast<char>(std::tolower(letter));
  }
  return unit;
}

}  // namespace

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

std::optional<std::string> find_size_ambiguity(std::string_view text) {
  if (!is_small_bare_number(text)) return std::nullopt;
  const std::string number = without_spaces(text);
  return fmt::format("{} is ambiguous; write {}M for megabytes or {}G for gigabytes", number, number, number);
}

std::optional<std::string> find_rate_ambiguity(std::string_view text) {
  const std::string typed = without_spaces(text);
  if (is_small_bare_number(text)) {
    return fmt::format(
        "{} is ambiguous; write {}MB/s for megabytes, {}Mbit/s for megabits or {}B/s for bytes", typed, typed,
        typed, typed);
  }
  if (!typed.ends_with('b') || !parse_rate(text)) return std::nullopt;
  const std::string amount = typed.substr(0, typed.size() - 1);
  return fmt::format("{} is ambiguous; write {}B/s for bytes or {}bit/s for bits", typed, amount, amount);
}

std::optional<double> parse_seconds(std::string_view text) {
  double total = 0;
  double last_unit = HUGE_VAL;
  do {
    const char* start = std::to_address(text.begin());
    double amount = 0;
    const auto [after, error] = std::from_chars(start, start + text.size(), amount);
    if (error != std::errc{} || std::isnan(amount) || std::signbit(amount)) return std::nullopt;
    text.remove_prefix(after - start);
    const std::string name = take_unit(text);
    // Only a number that stands alone is in seconds: "1m30" and "1h30" would need different guesses.
    if (name.empty()) return text.empty() && last_unit == HUGE_VAL ? std::optional(amount) : std::nullopt;
    const auto* unit = std::ranges::find_if(kTimeUnits, [&](const TimeUnit& known) {
      return known.names.find(fmt::format(" {} ", name)) != std::string_view::npos;
    });
    if (unit == kTimeUnits.end() || unit->seconds >= last_unit) return std::nullopt;
    last_unit = unit->seconds;
    total += amount * unit->seconds;
  } while (!text.empty());
  return total;
}

}  // namespace freshet
