#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

namespace freshet {

// Valid UTF-8 on one line, safe for a terminal: control characters, direction overrides and broken
// sequences become \xNN.
std::string printable(std::string_view text);

// Empty parts count, but empty text has none.
std::vector<std::string> split(std::string_view text, char separator);

std::string fixed_point(double value, int decimals);

// In decimal units: "212.3 MB".
std::string human_bytes(double bytes);

}  // namespace freshet
