#pragma once

#include <array>

#include "daemon/base/peer_map.hpp"
#include "daemon/swarm/recent_events.hpp"

namespace freshet::swarm {

// Sizes the traffic through one end of a machine's link, which all its connections share. A few packets may
// be under way, and as many more as were delivered in about one and a half round trips. While that window is
// what limits the rate it grows each round trip; once the link is, it stops, and queues stay short at any
// speed. Packets of a path that is far slower than the others do not count, so that they hold up nothing.
class Flow {
 public:
  explicit Flow(std::size_t least_window) : least_window_(least_window) {}

  void add_path(PeerId peer) { paths_.add(peer); }
  void remove_path(PeerId peer) { paths_.erase(peer); }

  // A path's packets are taken to end in the order in which they started.
  void on_started(Instant now, PeerId peer) { paths_.at(peer).under_way.note(now); }
  Duration on_delivered(Instant now, PeerId peer);  // How long it took.
  // Of a message and its answer, queues and all, where that can be told.
  void on_round_trip(PeerId peer, Duration time);
  void on_cancelled(PeerId peer, std::size_t packets);

  // Forgets old deliveries. The questions below are answered as of the last call.
  void advance(Instant now);

  [[nodiscard]] bool has_room(std::size_t extra = 0, std::size_t extra_per_path = 0) const;
  [[nodiscard]] bool has_room_on(PeerId peer, std::size_t extra = 0) const;
  [[nodiscard]] bool is_late(PeerId peer) const { return now_ >= late_at(paths_.at(peer)); }
  // It has been idle for several of its deliveries' time, and may have a packet even if the window is full.
  [[nodiscard]] bool is_neglected(PeerId peer) const { return now_ >= neglected_at(paths_.at(peer)); }
  // Whether any other path has packets under way, and is not late with them.
  [[nodiscard]] bool is_busy_without(PeerId peer) const;
  [[nodiscard]] std::size_t under_way(PeerId peer) const { return paths_.at(peer).under_way.count(); }

  [[nodiscard]] std::size_t deliveries() const { return deliveries_; }

  // From start to delivery: smoothed for one path, and the recent median of all. Zero before any delivery.
  [[nodiscard]] Duration latency(PeerId peer) const { return paths_.at(peer).latency; }
  [[nodiscard]] Duration usual_latency() const { return usual_latency_; }

  // When the next path turns late or neglected.
  [[nodiscard]] Instant deadline() const;

 private:
  struct Path {
    RecentEvents under_way;      // When each started.
    RecentEvents counted_until;  // One for each recent delivery.
    Instant last_delivery{};
    Duration quickest = Duration::max();
    Duration latency{};
    Duration round_trip{};
  };

  [[nodiscard]] Instant late_at(const Path& path) const;
  [[nodiscard]] static Instant neglected_at(const Path& path);
  void note_latency(Duration latency);

  std::size_t least_window_;
  PeerMap<Path> paths_;
  std::array<Duration, 15> latest_latencies_{};
  std::size_t deliveries_ = 0;
  Duration usual_latency_{};
  Instant now_{};
};

}  // namespace freshet::swarm
