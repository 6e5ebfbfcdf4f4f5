#pragma once

#include <set>

#include "daemon/net/dial_failure.hpp"
#include "daemon/swarm/inventory.hpp"

namespace freshet::status {

// What a fetch that stands still lacks, and why, as far as it can tell.
struct StallDiagnosis {
  std::string lacking;
  std::string reason;
  std::string remedy;
};

struct Circumstances {
  const manifest::Manifest* manifest = nullptr;
  const swarm::Inventory* inventory = nullptr;  // Null until the store is open.
  std::size_t peers = 0;
  std::vector<net::DialFailure> unreachable;
  std::set<std::uint32_t> withdrawn;  // Entries, on the word of peers.
};

StallDiagnosis explain_wait(const Circumstances& circumstances);

}  // namespace freshet::status
