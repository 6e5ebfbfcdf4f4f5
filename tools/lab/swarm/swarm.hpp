#pragma once

#include <string>
#include <vector>

#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

struct SwarmOptions {
  std::string file;  // Empty: random bytes.
  std::size_t random_megabytes = 64;
  std::size_t fetchers = 4;
  std::size_t polluters = 1;
  AttackMix attack;
  std::optional<Defence> defence;  // With one, the fetchers are the lab's own, and watch for pollution.
  std::vector<std::string> backends{"auto"};  // Dealt out in turn, starting with the seed.
  std::vector<std::string> peer_flags;        // For every peer.
  std::vector<std::string> seed_flags;
  bool json = false;
};

// Runs real peers on loopback and prints a row for each. Throws Error unless every fetcher ends with the
// seed's bytes, only polluters were banned, and no pollution was seen.
void run_swarm(const SwarmOptions& options);

}  // namespace freshet::lab
