#include "tools/lab/sim/value_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "daemon/base/text.hpp"
#include "daemon/base/units.hpp"
#include "tools/common/usage_error.hpp"

namespace freshet::lab {
namespace {

// In decimal only, with nothing around it.
template <class Number>
std::optional<Number> read_decimal(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

void refuse_value(std::string_view text, std::string_view wanted) {
  throw tools::UsageError(fmt::format("{} is not {}", text.empty() ? "an empty value" : text, wanted));
}

std::uint64_t to_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = read_decimal<std::uint64_t>(text);
  if (!count || *count < least || *count > most)
    refuse_value(text, fmt::format("a whole number from {} to {}", least, most));
  return *count;
}

double to_number(std::string_view text, double most) {
  const std::size_t slash = text.find('/');
  const auto above = read_decimal<double>(text.substr(0, slash));
  const auto below = slash == std::string_view::npos ? 1.0 : read_decimal<double>(text.substr(slash + 1));
  const double number = above && below > 0 ? *above / *below : -1;
  if (number >= 0 && number <= most) return number;
  refuse_value(text, fmt::format("a number from 0 to {}", most));
}

double to_rate(std::string_view text) {
  if (const auto ambiguity = find_rate_ambiguity(text)) throw tools::UsageError(*ambiguity);
  const std::optional<double> rate = parse_rate(text);
  if (!rate) refuse_value(text, kRateWanted);
  return *rate;
}

Duration to_duration(std::string_view text, double most_seconds) {
  const std::optional<double> seconds = parse_seconds(text);
  if (!seconds || *seconds > most_seconds)
    refuse_value(text, fmt::format("a time from 0 to {} seconds, such as 500ms or 5s", most_seconds));
  return from_seconds(*seconds);
}

std::size_t to_index(std::string_view text, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) refuse_value(text, fmt::format("one of {}", join(names, ", ")));
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> items;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = text.find_first_of(separators);
    items.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), items.back().size() + 1));
  }
  return items;
}

std::string decimal_text(double number) {
  std::array<char, 400> digits{};  // The exponent of a double is within 324 of zero.
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

std::string rate_text(double bytes_per_second) { return decimal_text(bytes_per_second * 8 / 1e6) + "mbit"; }

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace freshet::lab
