#pragma once

#include <optional>

#include "daemon/swarm/flow.hpp"
#include "daemon/swarm/promises.hpp"
#include "daemon/swarm/recent_events.hpp"

namespace freshet::swarm {

// Decides which standing offer is answered next. An offer waits here until the downlink has room for its
// payload, so the answer is given with all that is known by then, and is the sender's only back-pressure.
class Downlink {
 public:
  struct Giver {
    NodeId node;
    Promises promises;
    std::vector<Offer> waiting;  // First copies at the front.
    Instant last_turn{};
    Duration spare_rest{};  // Between two of its spare packets.
    Instant spare_due = kNever;
  };

  Downlink();

  void add_giver(PeerId peer, const NodeId& node);
  void remove_giver(PeerId peer);
  [[nodiscard]] PeerMap<Giver>& givers() { return givers_; }
  [[nodiscard]] const PeerMap<Giver>& givers() const { return givers_; }

  void on_offer(Instant now, PeerId peer, Offer offer);
  void on_accepted(Instant now, PeerId peer, OfferKind kind);
  void on_delivered(Instant now, PeerId peer, OfferKind kind);
  void on_cancelled(PeerId peer, std::size_t packets) { flow_.on_cancelled(peer, packets); }

  // A peer that lags may have more under way, which gets it a larger share of busy uplinks.
  void set_lag(std::size_t lag) { lag_ = lag; }

  // Call it before the rest.
  void advance(Instant now);
  // The giver whose offer is next, among those that `most_promises` and their trust allow one more.
  [[nodiscard]] std::optional<PeerId> next_giver(Instant now, std::size_t most_promises) const;
  Offer take_offer(PeerId peer);

  // Its packets have been under way for much longer than others take.
  [[nodiscard]] bool is_late(PeerId peer) const { return flow_.is_late(peer); }
  [[nodiscard]] Duration usual_latency() const { return flow_.usual_latency(); }
  [[nodiscard]] std::size_t catch_up_window() const;
  [[nodiscard]] Instant deadline(Instant now, bool watch_for_lateness) const;

 private:
  [[nodiscard]] bool is_resting(Instant now, PeerId peer, const Giver& giver) const;
  [[nodiscard]] std::size_t times_quicker(PeerId seed) const;
  [[nodiscard]] std::size_t times_offered(const Offer& offer) const;

  PeerMap<Giver> givers_;
  Flow flow_;
  std::size_t lag_ = 0;
  RecentEvents delivered_lately_;
  Duration peers_latency_{};  // Smoothed, over all packets that are not from a seed.
};

}  // namespace freshet::swarm
