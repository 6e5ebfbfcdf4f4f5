#pragma once

#include <vector>

#include "daemon/base/ids.hpp"

namespace freshet::swarm {

// A queue of times. Its length and its oldest are read far more often than it changes, so they are at hand.
class RecentEvents {
 public:
  void note(Instant time) {
    if (count() == 0) oldest_ = time;
    times_.push_back(time);
  }

  void forget_oldest() {
    if (2 * ++forgotten_ >= times_.size()) {
      times_.erase(times_.begin(), times_.begin() + static_cast<std::ptrdiff_t>(forgotten_));
      forgotten_ = 0;
    }
    oldest_ = count() == 0 ? kNever : times_[forgotten_];
  }

  void forget_newest(std::size_t most) {
    times_.resize(times_.size() - std::min(most, count()));
    if (count() == 0) oldest_ = kNever;
  }

  void forget_before(Instant time) {
    while (oldest_ < time) forget_oldest();
  }

  [[nodiscard]] std::size_t count() const { return times_.size() - forgotten_; }
  [[nodiscard]] Instant oldest() const { return oldest_; }  // kNever if there is none.

 private:
  std::vector<Instant> times_;
  std::size_t forgotten_ = 0;
  Instant oldest_ = kNever;
};

}  // namespace freshet::swarm
