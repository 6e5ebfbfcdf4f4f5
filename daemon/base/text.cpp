#include "daemon/base/text.hpp"

#include <array>
#include <bit>
#include <cstdio>
#include <ranges>

#include "core/util/bytes.hpp"

namespace freshet {
namespace {

bool is_harmless(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool invalid = (code >= 0xd800 && code < 0xe000) || code > 0x10ffff;
  return !control && !reorders && !invalid;
}

// The length of the harmless character that `text` starts with, or 0.
std::size_t harmless_length(ByteView text) {
  constexpr std::array<char32_t, 5> kMinCode{0, 0, 0x80, 0x800, 0x10000};
  const auto length = static_cast<std::size_t>(std::countl_one(text[0]));
  if (length == 0) return is_harmless(text[0]) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = text[0] & (0x7fU >> length);
  for (const std::uint8_t byte : text.subspan(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  return code >= kMinCode[length] && is_harmless(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = harmless_length(bytes_of(text));
    safe += length > 0 ? std::string(text.substr(0, length)) : "\\x" + to_hex(bytes_of(text).first(1));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::string fixed_point(double value, int decimals) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
  return text.data();
}

std::string human_bytes(double bytes) {
  constexpr std::array kUnits{"B", "kB", "MB", "GB", "TB"};
  std::size_t unit = 0;
  for (; bytes >= 999.95 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return fmt::format("{} {}", fixed_point(bytes, unit == 0 ? 0 : 1), kUnits[unit]);
}

}  // namespace freshet
