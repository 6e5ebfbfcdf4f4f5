// Quantities as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace freshet {

// "512M", "1.5 GB", "2GiB" or "1000000", in either case. k, M, G and T are decimal, and binary with an i.
std::optional<std::uint64_t> parse_size(std::string_view text);

// Bytes a second: a size, or "100mbit", "1 Gbps" or "10Mb/s" in bits, with or without "/s". It is above zero.
std::optional<double> parse_rate(std::string_view text);

// For text that parses but may well mean something else: "<text> is ambiguous; write <one> or <the other>".
// That is a small number with no unit and, in a rate, a "b" that could be bits or bytes, as in "10Mb".
std::optional<std::string> find_size_ambiguity(std::string_view text);
std::optional<std::string> find_rate_ambiguity(std::string_view text);

// Seconds, 0 or more: "30", "30s", "500ms", "5 min" or "1h30m", in either case.
std::optional<double> parse_seconds(std::string_view text);

}  // namespace freshet
