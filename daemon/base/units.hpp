// Quantities as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace freshet {

// "512M", "1.5 GB", "2GiB" or "1000000", in either case. k, M, G and T are decimal, and binary with an i.
std::optional<std::uint64_t> parse_size(std::string_view text);

// Bytes a second: a size, or "100mbit", "1 Gbps" or "10Mb/s" in bits, with or without "/s". It is above zero.
std::optional<double> parse_rate(std::string_view text);

}  // namespace freshet
