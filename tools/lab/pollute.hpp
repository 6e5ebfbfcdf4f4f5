#pragma once

#include "tools/common/peer.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

struct PolluteOptions {
  tools::PeerOptions peer;
  std::string link;
  AttackPlan plan;
};

// Joins a swarm as a lying peer, until stopped.
void pollute(const PolluteOptions& options);

}  // namespace freshet::lab
