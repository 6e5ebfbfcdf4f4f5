#pragma once

#include <array>
#include <deque>

#include "daemon/base/peer_map.hpp"
#include "daemon/swarm/runs.hpp"

namespace freshet::swarm {

// Sizes the traffic through one end of a machine's link, which the paths to all its neighbours share.
//
// A window is a few runs, plus as many as were delivered in the last one and a half least round trips.
// While the window limits the rate, it grows by half each round trip. Once the link does, it stops, so queues
// stay short at any speed. Each path has such a window, and so have all together. A late packet does not
// count against the second, so a slow path carries little and holds up no other.
class FlowControl {
 public:
  // The least windows, in runs.
  FlowControl(std::size_t min_window, std::size_t min_path_window)
      : min_window_(min_window), min_path_window_(min_path_window) {}

  void set_min_window(std::size_t runs) { min_window_ = runs; }

  void add_path(PeerId peer) { paths_.add(peer); }
  void remove_path(PeerId peer) { paths_.erase(peer); }

  // A packet is known by the time at which it started.
  void on_started(Instant now, PeerId peer) { paths_.at(peer).under_way.push_back(now); }
  void on_delivered(Instant now, PeerId peer, Instant started);
  void on_cancelled(PeerId peer, Instant started);

  // The questions below are answered as of the last call.
  void advance(Instant now);

  [[nodiscard]] bool has_room() const { return has_room(min_window_); }
  [[nodiscard]] bool has_room(std::size_t min_window) const;
  // The same for the paths that `counts`, with the least round trip of all. A path that starts under load
  // never sees empty queues, so its own allows a longer queue.
  [[nodiscard]] bool has_short_queue(auto counts) const {
    return fits_window(min_window_, &Path::counted_briefly_until, counts);
  }
  [[nodiscard]] bool has_room_for(PeerId peer) const;
  [[nodiscard]] bool is_timely(PeerId peer) const;  // It has no late packet.
  [[nodiscard]] bool is_slow(PeerId peer) const { return latency(peer) > late_after(); }
  [[nodiscard]] std::size_t window_of(PeerId peer) const;
  [[nodiscard]] std::size_t under_way(PeerId peer) const { return paths_.at(peer).under_way.size(); }
  [[nodiscard]] bool has_room_on(PeerId peer, std::size_t packets = 1) const {
    return under_way(peer) + packets <= window_of(peer);
  }
  [[nodiscard]] const RunSizer& runs() const { return runs_; }
  [[nodiscard]] std::size_t run_on(PeerId peer) const;
  // Whether any other path has a packet under way that is not late.
  [[nodiscard]] bool is_busy_without(PeerId peer = {}) const;

  // From start to delivery: smoothed for one path, and the recent median of all. Zero before any delivery.
  [[nodiscard]] Duration latency(PeerId peer) const { return paths_.at(peer).latency; }
  [[nodiscard]] Duration usual_latency() const { return usual_latency_; }
  [[nodiscard]] Duration late_after() const;

  [[nodiscard]] Instant deadline() const;  // When the next packet turns late.

 private:
  struct Path {
    std::deque<Instant> under_way;              // When each started, the oldest first.
    std::deque<Instant> counted_until;          // One for each recent delivery.
    std::deque<Instant> counted_briefly_until;  // The same, by the least round trip of all paths.
    Duration quickest = Duration::max();
    Duration latency{};
    std::size_t streak = 0;  // Deliveries since it was last slow.
  };

  [[nodiscard]] std::deque<Instant>::const_iterator first_timely(const Path& path) const;
  [[nodiscard]] bool fits_window(std::size_t min_window, std::deque<Instant> Path::* deliveries,
                                 auto counts) const {
    std::size_t timely = 0;
    std::size_t window = min_window * runs_.length();
    for (const auto& [peer, path] : paths_) {
      if (!counts(peer)) continue;
      if (!path.under_way.empty()) timely += path.under_way.end() - first_timely(path);
      window += (path.*deliveries).size();
    }
    return timely < window;
  }

  std::size_t min_window_;
  std::size_t min_path_window_;
  PeerMap<Path> paths_;
  std::array<Duration, 15> latest_latencies_{};
  std::size_t timely_paths_ = 0;
  std::size_t deliveries_ = 0;
  std::size_t samples_ = 0;
  Duration quickest_ = Duration::max();
  Duration usual_latency_{};
  Instant now_{};
  RunSizer runs_;
};

}  // namespace freshet::swarm
