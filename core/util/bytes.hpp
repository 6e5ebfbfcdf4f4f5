#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/util/error.hpp"

namespace freshet {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;
using Digest = std::array<std::uint8_t, 32>;

inline ByteView bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline void append(Bytes& to, ByteView more) { to.insert(to.end(), more.begin(), more.end()); }

template <class Int>
Int load_le(const std::uint8_t* from) {
  Int value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class Int>
void store_le(std::uint8_t* to, Int value) {
  std::memcpy(to, &value, sizeof value);
}

// Throws InvalidData(complaint) unless there are exactly N bytes.
template <std::size_t N>
std::array<std::uint8_t, N> to_array(ByteView bytes, const char* complaint) {
  validate(bytes.size() == N, complaint);
  std::array<std::uint8_t, N> array{};
  std::ranges::copy(bytes, array.begin());
  return array;
}

constexpr std::uint64_t ceil_div(std::uint64_t value, std::uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

bool is_all_zero(ByteView bytes);
std::string to_hex(ByteView bytes);
Bytes from_hex(std::string_view text);  // Throws InvalidData.

}  // namespace freshet
