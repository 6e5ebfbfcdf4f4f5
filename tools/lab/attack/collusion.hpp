// What attackers do for each other, beside their own lies.
#pragma once

#include <memory>

#include "daemon/protocol/wire.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::lab {

// One attacker's part in a coalition. The default is that of an attacker that works alone.
struct Collusion {
  std::vector<Tactic> tactics;
  std::shared_ptr<const std::vector<NodeId>> allies;  // With the attacker itself. Null if it is alone.
  std::size_t rank = 0;                               // Among the attackers, from 0.
  bool keeps_to_target = false;  // An ID that is made only to take a place among the target's neighbours.

  [[nodiscard]] bool uses(Tactic tactic) const { return std::ranges::count(tactics, tactic) > 0; }
  [[nodiscard]] bool is_ally(const NodeId& node) const;
  // Where errors are split, half of the attackers add 1 to a word and the others subtract it.
  [[nodiscard]] bool adds_error() const { return rank % 2 == 0; }

  // For a message to an honest peer.
  void amend(protocol::Control& message, bool is_to_seed) const;
};

// Half claim the seed's zone, which the seed prefers. The others each claim to import for a zone of their
// own, which every peer serves first.
std::string false_zone(std::size_t rank, const std::string& seed_zone);

}  // namespace freshet::lab
