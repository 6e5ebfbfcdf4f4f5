#pragma once

#include "tools/common/peer.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

struct PolluteOptions {
  tools::PeerOptions peer;
  std::string link;
  AttackMix attack;
  std::vector<NodeId>
      allies;  // If it colludes: all the attackers, itself included, in the same order at each.
};

// Node IDs in hex, parted by commas. Throws UsageError.
std::vector<NodeId> parse_allies(std::string_view list);

// Joins a swarm as a lying peer, until stopped.
void pollute(const PolluteOptions& options);

}  // namespace freshet::lab
