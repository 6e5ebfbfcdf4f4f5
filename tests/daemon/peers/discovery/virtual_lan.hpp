#pragma once

#include "daemon/peers/discovery/schedule.hpp"

namespace freshet::discovery {

// Schedules on one network, in virtual time. Each hears what another sends a millisecond later.
class VirtualLan {
 public:
  struct Sent {
    Instant time;
    std::uint64_t sender;
    std::vector<Entry> entries;
  };

  explicit VirtualLan(std::uint64_t seed) : rng_(seed) {}

  // Returns the peer's number.
  std::size_t add_peer(std::span<const Tag> tags, bool seeking);
  Schedule& schedule(std::size_t peer) { return peers_.at(peer).schedule; }
  // As if that sender had sent it.
  void replay(std::uint64_t sender, const Entry& entry) { in_flight_.push_back({now_, sender, {entry}}); }
  void lose_next(int sendings) { to_lose_ = sendings; }
  void set_loss(double chance) { loss_ = chance; }

  // Returns what the peers sent meanwhile.
  std::vector<Sent> run_for(Duration duration);

  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] bool has_heard(std::size_t peer, std::size_t other) const;

 private:
  struct Peer {
    Schedule schedule;
    std::vector<Tag> tags;
    std::vector<bool> heard;  // By peer.
  };

  void deliver(const Sent& sent);

  Rng rng_;
  Instant now_ = Instant{} + std::chrono::hours(1);
  std::vector<Peer> peers_;
  std::vector<Sent> in_flight_;
  int to_lose_ = 0;
  double loss_ = 0;
};

}  // namespace freshet::discovery
