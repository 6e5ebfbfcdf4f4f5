// The values of settings, to and from text. A parser throws UsageError: "<text> is not <what is wanted>".
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "daemon/base/ids.hpp"

namespace freshet::lab {

inline constexpr std::string_view kSizeWanted = R"(a size above zero, such as "64MiB" or "2G")";
inline constexpr std::string_view kRateWanted = R"(a rate above zero, such as "100mbit" or "10MiB/s")";

[[noreturn]] void refuse_value(std::string_view text, std::string_view wanted);

std::uint64_t to_count(std::string_view text, std::uint64_t least, std::uint64_t most);
double to_number(std::string_view text, double most);  // Also a fraction, such as 1/3.
double to_rate(std::string_view text);
Duration to_duration(std::string_view text, double most_seconds);
std::size_t to_index(std::string_view text, std::span<const std::string_view> names);

// Empty items are kept, so that they can be refused.
std::vector<std::string> split(std::string_view text, std::string_view separators);

template <class Texts>
std::string join(const Texts& texts, std::string_view separator) {
  std::string joined;
  for (std::string_view before; const auto& text : texts) {
    joined.append(before).append(text);
    before = separator;
  }
  return joined;
}

std::string decimal_text(double number);         // The shortest that reads back, with no exponent.
std::string rate_text(double bytes_per_second);  // "100mbit", which to_rate reads back.
std::string toml_string(std::string_view text);  // In quotes.

}  // namespace freshet::lab
