#pragma once

#include <deque>

#include "daemon/swarm/messages.hpp"

namespace freshet::swarm {

// How many offers may be open on one connection: two, plus as many as it sent in about two round trips.
// While the window is what limits a connection it therefore doubles; once the link does, it stops, and
// the queue stays short at any speed.
class SendWindow {
 public:
  void on_answered(Duration round_trip) { round_trip_ = std::min(round_trip_, round_trip); }
  void on_sent(Instant now) { recently_sent_.push_back(now); }

  std::size_t size(Instant now) {
    while (!recently_sent_.empty() && now - recently_sent_.front() > 2 * round_trip_ + kWorkerDelay) {
      recently_sent_.pop_front();
    }
    return std::min(kLeast + recently_sent_.size(), kMaxOpenOffers);
  }

  static constexpr std::size_t kLeast = 2;

 private:
  // Covers reading, mixing and sealing, which round trips do not show.
  static constexpr Duration kWorkerDelay = std::chrono::milliseconds(15);

  Duration round_trip_ = std::chrono::seconds(1);  // The shortest seen.
  std::deque<Instant> recently_sent_;
};

}  // namespace freshet::swarm
