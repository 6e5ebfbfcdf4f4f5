// How a peer of the lab lies, and how one defends itself.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "daemon/base/ids.hpp"

namespace freshet::lab {

enum class Attack {
  kRandom,
  kBitFlip,
  kFalseVector,
  kCancel,
  kOverflow,
  kSleeper,
  kReplay,
  kPromise,
  kLeech,
  kFalseManifest,
  kSybil,
};

// In the order of Attack.
inline constexpr std::array<std::string_view, 11> kAttackNames{
    "random", "bit-flip", "false-vector", "cancel",         "overflow", "sleeper",
    "replay", "promise",  "leech",        "false-manifest", "sybil"};

std::optional<Attack> parse_attack(std::string_view name);

struct AttackPlan {
  Attack attack = Attack::kRandom;
  double lie_share = 1;  // Of its packets or pages; for a leech, of its neighbours.
  Duration start{};      // It is honest for so long.

  [[nodiscard]] std::string_view name() const { return kAttackNames.at(raw(attack)); }
  // One that never needs a true packet fetches nothing, and claims to have everything.
  [[nodiscard]] bool poses_as_seed() const;
  // One that lies only about the manifest fetches only that.
  [[nodiscard]] bool fetches_data() const { return !poses_as_seed() && attack != Attack::kFalseManifest; }
};

inline constexpr Duration kSybilLife = std::chrono::seconds(1);

// For combinations. A source block meets its digest and its hash under every defence.
struct Defence {
  enum class Kind { kNone, kSample, kBatch, kEach };

  Kind kind = Kind::kBatch;
  double share_checked = 1;

  // "none", "sample:P" with P from 0 to 1, "batch" or "each".
  static std::optional<Defence> parse(std::string_view text);
  [[nodiscard]] std::string name() const;
};

}  // namespace freshet::lab
