#pragma once

#include <deque>

#include "daemon/multicast/rate_control.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::multicast {

// What a sender knows of its listeners, and the rate that follows from it. It numbers the datagrams, so that
// it can tell from a report how long they took. It does no I/O.
class Audience {
 public:
  struct Listener {
    PeerId peer;
    double loss;  // Lately.
    Instant joined;
  };

  // Returns the first sequence number of the burst.
  std::uint64_t on_burst(Instant now, std::size_t datagrams);
  [[nodiscard]] std::uint64_t next_sequence() const { return next_sequence_; }

  // Returns the listener's round trip. Empty if the report is of no datagram that was sent lately.
  std::optional<Duration> on_report(Instant now, PeerId peer, const protocol::GroupReport& report);
  void remove(PeerId peer);
  // Every few tens of milliseconds.
  void advance(Instant now, bool was_limited, bool was_blocked);
  void restart_if_slow() { rate_control_.restart_if_slow(); }

  // Those that have only just joined, and have yet to hear a probe.
  [[nodiscard]] std::size_t newcomers(Instant now) const;
  // Those that the datagrams reach.
  [[nodiscard]] std::vector<Listener> hearing() const;
  [[nodiscard]] bool has_deaf() const { return hearing().size() < members_.size(); }
  [[nodiscard]] double typical_loss() const;
  [[nodiscard]] double rate() const { return rate_control_.rate(); }

 private:
  struct Burst {
    std::uint64_t first_sequence;
    Instant sent;
  };

  struct Member {
    Instant joined{};
    bool is_hearing = false;
    protocol::GroupReport last;
    Duration least_round_trip = Duration::max();
    Duration least_transit = Duration::max();  // On its clock, less ours.
    LossAverage loss{4000};
  };

  [[nodiscard]] std::optional<Instant> sent_at(std::uint64_t sequence) const;
  [[nodiscard]] std::uint64_t last_sent_before(Instant time) const;

  std::uint64_t next_sequence_ = 1;
  std::deque<Burst> bursts_;
  PeerMap<Member> members_;
  RateControl rate_control_;
};

}  // namespace freshet::multicast
