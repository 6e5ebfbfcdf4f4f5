#pragma once

#include <vector>

#include "daemon/manifest/geometry.hpp"
#include "daemon/swarm/config.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

// Bytes a second on the wire, headers included.
struct LinkRates {
  double up = 100e6 / 8;
  double down = 100e6 / 8;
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

// The seed and then the fetchers fill them evenly, in order. Attackers are dealt round them.
struct Racks {
  std::size_t count = 1;
  double trunk = 100e6 / 8;  // Each way.
  ZoneLabels zones = ZoneLabels::kRacks;
};

struct Scenario {
  std::uint64_t random_seed = 1;
  std::uint64_t bytes = std::uint64_t{64} << 20;  // As the links see it; whole blocks of the default size.
  std::uint32_t generation_blocks = manifest::kDefaultGenerationBlocks;
  swarm::Coding coding = swarm::Coding::kAdaptive;

  LinkRates seed_link;
  std::vector<PeerGroup> fetchers{{}};              // The honest ones.
  Duration delay = std::chrono::microseconds(100);  // One way, through one switch.
  Racks racks;
  unsigned cores = 4;  // Of each machine.

  PeerGroup attackers{0};
  AttackPlan attack;

  Duration join_within{};  // Fetchers and attackers start at random moments of this time.
  // So many fetchers die: when the seed leaves if it is to, or else at random moments of one floor.
  std::size_t deaths = 0;
  std::vector<std::size_t> victims;  // Which fetchers, from 0, if they are not to be drawn.
  std::optional<std::size_t> leave_when_safe;

  double most_floors = 20;  // A run that takes longer, and 10 seconds more, is cut off.
};

}  // namespace freshet::lab
