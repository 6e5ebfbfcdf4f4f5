#pragma once

#include "tools/common/peer.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

struct DefendOptions {
  tools::PeerOptions peer;
  std::string link;
  std::string output;
  std::string truth;  // The file that was seeded.
  Defence defence;
};

// Fetches one file under a defence of the lab's, and serves it until stopped. Then says what pollution got
// past.
void defend(const DefendOptions& options);

}  // namespace freshet::lab
