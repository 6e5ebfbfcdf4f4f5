#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace freshet::hub {

// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_count(std::string_view text);

struct ByteRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;  // Not after the start if the file has none of it.
  bool is_open = false;   // It names no end, as when a download is resumed.

  friend bool operator==(const ByteRange&, const ByteRange&) = default;
};

// Of a Range header. Empty unless it has one well-formed range, and then the whole file is sent.
std::optional<ByteRange> parse_range(std::string_view header, std::uint64_t size);

}  // namespace freshet::hub
