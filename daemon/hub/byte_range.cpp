#include "daemon/hub/byte_range.hpp"

#include <algorithm>
#include <charconv>

namespace freshet::hub {

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(count) : std::nullopt;
}

std::optional<ByteRange> parse_range(std::string_view header, std::uint64_t size) {
  constexpr std::string_view kUnit = "bytes=";
  const std::size_t dash = header.find('-');
  if (!header.starts_with(kUnit) || dash == std::string_view::npos) return std::nullopt;
  const std::optional<std::uint64_t> first = parse_count(header.substr(kUnit.size(), dash - kUnit.size()));
  const std::optional<std::uint64_t> last = parse_count(header.substr(dash + 1));
  if (first && dash + 1 == header.size()) return ByteRange{*first, size, true};
  if (last && dash == kUnit.size()) return ByteRange{size - std::min(size, *last), size};
  if (!first || !last || *last < *first) return std::nullopt;
  return ByteRange{*first, *last < size ? *last + 1 : size};
}

}  // namespace freshet::hub
