#pragma once

#include <map>

#include "daemon/swarm/inventory.hpp"

namespace freshet::swarm {

// Gathers what one neighbour is to be told. Offers and answers leave at once. Claims ride with them, or
// wait a little, since a message for each would cost a few percent of the link.
class Outbox {
 public:
  // Starts with everything that the inventory has claimed.
  Outbox(Instant now, const Inventory& inventory);

  void add(Offer offer) { pending_.offers.push_back(std::move(offer)); }
  void add(Answer answer) { pending_.answers.push_back(answer); }
  void retract(OfferId offer) { pending_.retractions.push_back(offer); }
  void reopen_all() { pending_.reopen_all = true; }
  void note_claim(Instant now, Generation generation, bool reopened);

  // Claims are read from the inventory now, so that they are never older than the answers before them.
  std::optional<Update> take(Instant now, const Inventory& inventory, const share::Geometry& geometry,
                             bool complete);
  [[nodiscard]] Instant deadline() const { return claims_due_; }

 private:
  Update pending_;
  std::map<Generation, bool> changed_;  // True where reopened.
  Instant claims_due_ = kNever;
  std::uint32_t told_ready_ = 0;
  bool told_complete_ = false;
};

}  // namespace freshet::swarm
