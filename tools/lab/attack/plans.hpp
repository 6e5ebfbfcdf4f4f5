// How a peer of the lab lies, and how one defends itself.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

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
  kFlood,
};

// In the order of Attack.
inline constexpr std::array<std::string_view, 12> kAttackNames{
    "random", "bit-flip", "false-vector", "cancel",         "overflow", "sleeper",
    "replay", "promise",  "leech",        "false-manifest", "sybil",    "flood"};
// Those that need no multicast.
inline constexpr std::span kSwarmAttackNames = std::span(kAttackNames).first<raw(Attack::kFlood)>();

std::optional<Attack> parse_attack(std::string_view name);

// To a neighbour. The others only withhold packets, lie about the manifest, or flood a group.
inline bool sends_false_packets(Attack attack) {
  return attack != Attack::kPromise && attack != Attack::kLeech && attack != Attack::kFalseManifest &&
         attack != Attack::kFlood;
}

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

// How attackers work together.
enum class Tactic {
  kVouch,     // They tell the seed that their allies upload, and that no honest peer does.
  kSurround,  // They list only allies, and fill one peer's places for neighbours with more IDs.
  kZones,     // They claim zones that they are not in, and to import for those.
  kSplit,     // Their errors cancel in an unweighted sum over senders.
};

inline constexpr std::array<std::string_view, 4> kTacticNames{"vouch", "surround", "zones", "split"};

inline constexpr std::string_view kAttackHelp =
    "Deal these ways to lie out to the attackers: random, bit-flip, false-vector, cancel, overflow, sleeper, "
    "replay, promise, leech, false-manifest, sybil or flood (default: random)";
inline constexpr std::string_view kTacticsHelp =
    "Collude only in these ways: vouch, surround, zones or split (default: all)";

// The plans of all the attackers of a swarm.
struct AttackMix {
  std::vector<Attack> kinds{Attack::kRandom};  // Dealt out in turn.
  double lie_share = 1;
  Duration start{};
  bool colludes = false;
  std::vector<Tactic> tactics{Tactic::kVouch, Tactic::kSurround, Tactic::kZones, Tactic::kSplit};

  [[nodiscard]] AttackPlan plan_of(std::size_t rank) const {
    return {kinds[rank % kinds.size()], lie_share, start};
  }
  [[nodiscard]] bool uses(Tactic tactic) const { return colludes && std::ranges::count(tactics, tactic) > 0; }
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
