#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace freshet {

namespace detail {

inline void append_text(std::string& to, std::string_view text) { to += text; }

template <std::integral Int>
void append_text(std::string& to, Int number) {
  to += std::to_string(number);
}

}  // namespace detail

// Joins strings and integers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (detail::append_text(text, parts), ...);
  return text;
}

// Valid UTF-8 on one line, safe for a terminal: control characters, direction overrides and broken
// sequences become \xNN.
std::string printable(std::string_view text);

std::string fixed_point(double value, int decimals);

// In decimal units: "212.3 MB".
std::string human_bytes(double bytes);

}  // namespace freshet
