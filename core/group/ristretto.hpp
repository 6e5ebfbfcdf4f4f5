// ristretto255 elements on the CPU, to and from their 32 bytes.
#pragma once

#include <optional>

#include "core/group/edwards.hpp"
#include "core/group/fe51.hpp"
#include "core/util/bytes.hpp"

namespace freshet::ristretto {

inline constexpr std::size_t kElementBytes = 32;

using Point = edwards::Point<Fe51>;
using Encoding = std::array<std::uint8_t, kElementBytes>;

// Empty for anything but the one encoding of an element. The point has z = 1.
std::optional<Point> decode(ByteView encoding);
Encoding encode(const Point& point);
Point from_uniform_bytes(std::span<const std::uint8_t, 64> bytes);

}  // namespace freshet::ristretto
