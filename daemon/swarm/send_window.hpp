#pragma once

#include "daemon/swarm/recent_events.hpp"

namespace freshet::swarm {

// Counts what one connection sent in about a round trip. So many offers must stand at its far end, and so
// many more be on their way there, if it is not to run out.
class SendWindow {
 public:
  void on_answered(Duration round_trip) { round_trip_ = std::min(round_trip_, round_trip); }
  void on_sent(Instant now) { sent_.note(now); }

  std::size_t sent_lately(Instant now) {
    sent_.forget_before(now - round_trip_ - kWorkerDelay);
    return sent_.count();
  }

 private:
  // Covers reading, mixing and sealing, which round trips do not show.
  static constexpr Duration kWorkerDelay = std::chrono::milliseconds(15);

  Duration round_trip_ = std::chrono::seconds(1);  // The shortest seen.
  RecentEvents sent_;
};

}  // namespace freshet::swarm
