#pragma once

#include <algorithm>

#include "daemon/base/ids.hpp"

namespace freshet {

// A token bucket, which all the shares of a node draw on. It starts empty.
class RateLimit {
 public:
  RateLimit(Instant now, double bytes_per_second) : bytes_per_second_(bytes_per_second), paid_until_(now) {}

  // When this many bytes may pass. It is `now` or earlier if they may already.
  [[nodiscard]] Instant allows_at(Instant now, std::size_t bytes) const {
    const Duration cost = time_for(bytes);
    return std::max(paid_until_, now - std::max(kBurst, cost)) + cost;
  }

  // Takes the next turn, and returns its time.
  Instant reserve(Instant now, std::size_t bytes) { return paid_until_ = allows_at(now, bytes); }

  // For bytes that have passed without asking. They can put off the others for a second at most.
  void charge(Instant now, std::size_t bytes) {
    paid_until_ = std::max(paid_until_, std::min(allows_at(now, bytes), now + std::chrono::seconds(1)));
  }

  [[nodiscard]] Duration time_for(std::size_t bytes) const {
    const double seconds = std::min(static_cast<double>(bytes) / bytes_per_second_, kMaxSeconds);
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
  }

 private:
  static constexpr Duration kBurst = std::chrono::milliseconds(50);  // Makes up for late timers.
  static constexpr double kMaxSeconds = 1e7;                         // Keeps sums of times from overflowing.

  double bytes_per_second_;
  Instant paid_until_;
};

}  // namespace freshet
