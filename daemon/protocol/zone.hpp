// A zone is a set of nodes that reach each other without crossing a trunk: a rack, or one switch.
#pragma once

#include <string_view>

#include "core/digest/sha256.hpp"

namespace freshet::protocol {

inline constexpr std::size_t kMaxZoneNameBytes = 63;  // As a Kubernetes label.

enum class ZoneId : std::uint64_t {};

inline bool is_zone_name(std::string_view name) {
  return name.size() <= kMaxZoneNameBytes &&
         std::ranges::all_of(name, [](char letter) { return letter > ' ' && letter <= '~'; });
}

// Of the empty name it is 0, which also stands for a zone that is not known.
inline ZoneId zone_id(std::string_view name) {
  return name.empty() ? ZoneId{} : load_le<ZoneId>(sha256(bytes_of(name)).data());
}

// A peer's part in bringing blocks into its zone.
enum class ZoneRole {
  kMember,
  kGateway,
  kNewcomer,  // It is still dialling its zone, so it cannot know what that holds or who imports.
};

// Zones form a ring in the order of their IDs, and data flows around it. This is how far upstream of `own`
// the other lies: 0 for the same zone, and least for the one just before it.
inline std::uint64_t upstream_distance(ZoneId own, ZoneId other) {
  return static_cast<std::uint64_t>(own) - static_cast<std::uint64_t>(other);
}

}  // namespace freshet::protocol
