// Quantities as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace freshet {

// "512M", "1.5 GB", "2GiB" or "1000000", in either case. k, M, G and T are decimal, and binary with an i.
std::optional<std::uint64_t> parse_size(std::string_view text);

}  // namespace freshet
