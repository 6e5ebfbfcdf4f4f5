#pragma once

#include <optional>

#include "daemon/base/rate_limit.hpp"

namespace freshet::swarm {

// One share's place in the queue for a node's rate limit. Each share reserves one packet at a time, so
// however many there are, all take turns.
class Throttle {
 public:
  explicit Throttle(RateLimit* limit) : limit_(limit) {}  // Null lets everything pass.

  // If not, ask again at the deadline. The answer stays yes until a packet passes.
  bool may_pass(Instant now, std::size_t bytes) {
    if (limit_ != nullptr && !reserved_) reserved_ = limit_->reserve(now, bytes);
    return !is_waiting(now);
  }
  void pass() { reserved_.reset(); }

  [[nodiscard]] bool is_waiting(Instant now) const { return reserved_ > now; }
  [[nodiscard]] Instant deadline(Instant now) const { return is_waiting(now) ? *reserved_ : kNever; }

 private:
  RateLimit* limit_;
  std::optional<Instant> reserved_;
};

}  // namespace freshet::swarm
