#pragma once

#include <cmath>
#include <vector>

#include "daemon/manifest/geometry.hpp"
#include "daemon/peers/peer_manager.hpp"
#include "daemon/swarm/config.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

// The bounds that flags and files both keep.
inline constexpr std::size_t kMaxSimulatedPeers = 5000;
inline constexpr unsigned kMaxCores = 256;
inline constexpr double kMaxSeconds = 86'400;
inline constexpr double kMaxDelaySeconds = 10;
inline constexpr double kMaxJoinSeconds = 600;
inline constexpr double kMaxFloors = 100'000;
inline constexpr double kMaxAttackerShare = 0.99;
inline constexpr std::size_t kMaxLosses = peers::kMaxNeighbours - 1;

// Bytes a second on the wire, headers included.
struct LinkRates {
  double up = 100e6 / 8;
  double down = 100e6 / 8;

  friend bool operator==(const LinkRates&, const LinkRates&) = default;
};

struct PeerGroup {
  std::size_t count = 8;
  LinkRates link;
};

enum class ZoneLabels {
  kRacks,
  kNone,
  kWrong,  // As many zones as racks, each with hosts of every rack.
};

// Whom colluders surround: the first fetcher, or the seed.
enum class Target { kFetcher, kSeed };

// In the order of their enumerations.
inline constexpr std::array<std::string_view, 2> kCodingNames{"adaptive", "dense"};
inline constexpr std::array<std::string_view, 3> kZoneLabelNames{"racks", "none", "wrong"};
inline constexpr std::array<std::string_view, 2> kTargetNames{"fetcher", "seed"};

// The seed and then the fetchers fill them evenly, in order. Attackers are dealt round them.
struct Racks {
  std::size_t count = 1;
  double trunk = 100e6 / 8;  // Each way.
  ZoneLabels zones = ZoneLabels::kRacks;
};

// The switches pass no multicast meanwhile, as when they have forgotten who listens.
struct Outage {
  Duration start{};
  Duration length{};
};

struct Scenario {
  std::uint64_t random_seed = 1;
  std::uint64_t bytes = std::uint64_t{64} << 20;  // As the links see it; whole blocks of the default size.
  std::uint32_t generation_blocks = manifest::kDefaultGenerationBlocks;
  swarm::Coding coding = swarm::Coding::kAdaptive;

  LinkRates seed_link;
  bool multicasts = false;
  double datagram_loss = 0;  // At each fetcher.
  Outage outage;
  std::vector<PeerGroup> fetchers{{}};              // The honest ones.
  Duration delay = std::chrono::microseconds(100);  // One way, through one switch.
  Racks racks;
  unsigned cores = 4;           // Of each machine.
  std::string profile = "cpu";  // Of what checks cost: a shipped one's name, or a path.
  std::string group;            // Empty for the profile's first.

  PeerGroup attackers{0};
  std::optional<double> attacker_share;  // Of fetchers and attackers together. It overrides the count.
  AttackMix attack;
  Target target = Target::kFetcher;

  Duration join_within{};  // Fetchers and attackers start at random moments of this time.
  // So many fetchers die: when the seed leaves if it is to, or else at random moments of one floor.
  std::size_t deaths = 0;
  std::vector<std::size_t> victims;  // Which fetchers, from 0, if they are not to be drawn.
  std::optional<std::size_t> leave_when_safe;

  double most_floors = 20;  // A run that takes longer, and 10 seconds more, is cut off.
};

inline std::size_t count_fetchers(const Scenario& scenario) {
  std::size_t count = 0;
  for (const PeerGroup& group : scenario.fetchers) count += group.count;
  return count;
}

inline std::size_t count_attackers(const Scenario& scenario) {
  if (!scenario.attacker_share) return scenario.attackers.count;
  const double share = *scenario.attacker_share;
  return static_cast<std::size_t>(
      std::lround(static_cast<double>(count_fetchers(scenario)) * share / (1 - share)));
}

// Those that colluders make beside their own: enough to take every place that the target has.
inline std::size_t count_extra_ids(const Scenario& scenario) {
  return count_attackers(scenario) > 0 && scenario.attack.uses(Tactic::kSurround) ? peers::kMaxNeighbours : 0;
}

}  // namespace freshet::lab
