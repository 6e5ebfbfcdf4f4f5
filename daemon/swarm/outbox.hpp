#pragma once

#include "daemon/swarm/inventory.hpp"

namespace freshet::swarm {

// Gathers what one neighbour is to be told. What it waits for leaves at once. News of our holdings rides with
// that, or waits a little: a message for each block and neighbour would cost 2% of the link.
class Outbox {
 public:
  explicit Outbox(std::uint32_t generations) : changed_(generations) {}

  // The next update, which will now leave by then.
  Update& due_by(Instant time) {
    due_ = std::min(due_, time);
    return pending_;
  }
  Update& urgent() { return due_by({}); }
  void announce(Generation generation, Instant by);
  void announce_all(const Inventory& inventory);
  void credit(const NodeId& uploader);

  // Holdings are read from the inventory now, so that they are never stale.
  std::optional<Update> take(Instant now, const PeerState& state, const Inventory& inventory);
  [[nodiscard]] Instant deadline() const { return due_; }

 private:
  Update pending_;
  GenerationSet changed_;
  PeerState told_;
  Instant due_ = kNever;
};

}  // namespace freshet::swarm
