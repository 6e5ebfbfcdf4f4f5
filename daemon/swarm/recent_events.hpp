#pragma once

#include <deque>

#include "daemon/base/ids.hpp"

namespace freshet::swarm {

// Counts what has happened lately. Time never runs backwards.
class RecentEvents {
 public:
  void note(Instant now) { times_.push_back(now); }

  void forget_before(Instant time) {
    while (!times_.empty() && times_.front() < time) times_.pop_front();
  }

  [[nodiscard]] std::size_t count() const { return times_.size(); }

 private:
  std::deque<Instant> times_;
};

}  // namespace freshet::swarm
