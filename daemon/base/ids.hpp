// Distinct types for indices, so that one cannot pass for another.
#pragma once

#include <chrono>
#include <cstdint>
#include <type_traits>

#include "core/util/bytes.hpp"

namespace freshet {

enum class Generation : std::uint32_t {};
enum class BlockIndex : std::uint64_t {};  // Within the whole stream.
enum class PeerId : std::uint64_t {};      // One connection; from 1, never reused.
enum class StreamId : std::uint32_t {};    // One share, on the connection between two nodes.
enum class RequestId : std::uint32_t {};   // These two within one connection and direction.
enum class OfferId : std::uint32_t {};

template <class Id>
  requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

// The SHA-256 of a node's public key.
struct NodeId {
  Digest bytes{};

  [[nodiscard]] std::string hex() const { return to_hex(bytes); }
  [[nodiscard]] std::string brief() const { return hex().substr(0, 12); }
  friend auto operator<=>(const NodeId&, const NodeId&) = default;
};

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;

inline constexpr Instant kNever = Instant::max();

inline Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}
inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace freshet
