#pragma once

#include "daemon/swarm/config.hpp"
#include "daemon/swarm/inventory.hpp"
#include "daemon/swarm/taker.hpp"

namespace freshet::swarm {

// Picks the packet that a neighbour is offered next.
class Chooser {
 public:
  // The oldest generations go first, so that they finish and leave memory. Among this many, rarity decides.
  static constexpr int kGenerationsCompared = 8;

  Chooser(const manifest::Geometry& geometry, const Inventory& inventory, const Takers& takers, Coding coding,
          Rng& rng)
      : geometry_(geometry), inventory_(inventory), takers_(takers), coding_(coding), rng_(rng) {}

  // Among its candidates before generation `end`, which are pruned on the way.
  std::optional<Choice> choose(Taker& taker, std::uint32_t end);
  std::optional<Choice> choose_in(const Taker& taker, Generation generation);

  // Draws the vector, and says how to make its payload.
  OfferedVector compose(const Choice& choice, const Stock& stock, EncodePlan& plan);

 private:
  Choice rarest_source(Generation generation, const BlockMask& useful);

  manifest::Geometry geometry_;
  const Inventory& inventory_;
  const Takers& takers_;
  Coding coding_;
  Rng& rng_;
};

}  // namespace freshet::swarm
