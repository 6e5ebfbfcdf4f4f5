#pragma once

#include <deque>

#include "daemon/base/rate_limit.hpp"
#include "daemon/manifest/geometry.hpp"
#include "daemon/swarm/actions.hpp"

namespace freshet::swarm {

// Holds accepted packets back to the upload limit, and keeps a peer from promising what that cannot deliver.
class Throttle {
 public:
  struct Released {
    std::vector<Transmit> due;
    std::vector<Transmit> overdue;  // To be retracted, before their takers give up on us.
  };

  // Without a limit everything passes at once.
  Throttle(const manifest::Geometry& geometry, RateLimit* limit) : geometry_(geometry), limit_(limit) {}

  void push(Instant now, Transmit transmit) { waiting_.push_back({std::move(transmit), now}); }
  void remove_peer(PeerId peer);
  Released release(Instant now);

  // How many more packets could leave soon.
  [[nodiscard]] std::size_t room(Instant now) const;
  [[nodiscard]] Duration packet_time() const {
    return limit_ == nullptr ? Duration{} : limit_->time_for(geometry_.coded_bytes());
  }
  [[nodiscard]] Instant deadline(Instant now) const;

 private:
  struct Waiting {
    Transmit transmit;
    Instant since;
  };

  [[nodiscard]] std::size_t bytes_of(const Transmit& transmit) const {
    return geometry_.packet_bytes(transmit.plan.is_coded());
  }

  manifest::Geometry geometry_;
  RateLimit* limit_;
  std::deque<Waiting> waiting_;
};

}  // namespace freshet::swarm
