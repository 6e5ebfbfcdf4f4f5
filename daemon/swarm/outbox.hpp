#pragma once

#include "daemon/swarm/inventory.hpp"

namespace freshet::swarm {

// Gathers what one neighbour is to be told. What it is waiting for leaves at once. The rest rides with that,
// or waits a little, since a message for each would cost a few percent of the link and much of a core.
class Outbox {
 public:
  // Starts with everything that the inventory has claimed.
  Outbox(Instant now, const Inventory& inventory);

  // How long a packet usually takes to come. On slow links news is less pressing, and messages cost more.
  void set_pace(Duration latency) { pace_ = latency; }

  void add(Instant now, Offer offer, bool is_urgent);
  void add(Instant now, Answer answer, bool is_urgent);
  void add_receipt(Instant now);
  void retract(Instant now, OfferId offer);
  void reopen_all(Instant now);
  void note_claim(Instant now, Generation generation, bool reopened);

  // Claims are read from the inventory now, so that they are never older than the answers before them.
  std::optional<Update> take(Instant now, const Inventory& inventory, const manifest::Geometry& geometry,
                             bool complete);
  [[nodiscard]] Instant deadline() const { return due_; }

 private:
  void send_by(Instant time) { due_ = std::min(due_, time); }

  Update pending_;
  std::vector<std::pair<Generation, bool>> changed_;  // In order; true where reopened.
  std::size_t changes_ = 0;                           // Since the last update.
  Duration pace_{};
  Instant due_ = kNever;
  std::uint32_t told_ready_ = 0;
  bool told_complete_ = false;
};

}  // namespace freshet::swarm
