#pragma once

#include "tools/common/peer.hpp"

namespace freshet::lab {

enum class Attack {
  kRandom,  // Claims to have everything, and sends random payloads under well-formed offers.
};

struct PolluteOptions {
  tools::PeerOptions peer;
  std::string link;
  Attack attack = Attack::kRandom;
};

// Joins a swarm as a lying peer, until stopped.
void pollute(const PolluteOptions& options);

}  // namespace freshet::lab
