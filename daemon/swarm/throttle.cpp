#include "daemon/swarm/throttle.hpp"

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMaxBacklog = 500ms;
constexpr Duration kMaxHoldUp = 2s;  // Less than a taker's patience.

}  // namespace

void Throttle::remove_peer(PeerId peer) {
  std::erase_if(waiting_, [peer](const Waiting& packet) { return packet.transmit.peer == peer; });
}

Throttle::Released Throttle::release(Instant now) {
  Released released;
  for (; !waiting_.empty(); waiting_.pop_front()) {
    auto& [transmit, since] = waiting_.front();
    const Instant allowed = limit_ == nullptr ? now : limit_->allows_at(now, bytes_of(transmit));
    if (allowed <= now) {
      if (limit_ != nullptr) limit_->spend(now, bytes_of(transmit));
      released.due.push_back(std::move(transmit));
    } else if (allowed > since + kMaxHoldUp) {
      released.overdue.push_back(std::move(transmit));
    } else {
      break;
    }
  }
  return released;
}

std::size_t Throttle::room(Instant now) const {
  if (limit_ == nullptr) return std::numeric_limits<std::size_t>::max();
  const Duration each = std::max(Duration{1}, limit_->time_for(geometry_.coded_bytes()));
  const Duration left = now + kMaxBacklog - limit_->allows_at(now, geometry_.coded_bytes());
  const auto fitting = left < Duration{} ? 0 : static_cast<std::size_t>(1 + left / each);
  return fitting - std::min(fitting, waiting_.size());
}

Instant Throttle::deadline(Instant now) const {
  if (limit_ == nullptr) return kNever;
  if (!waiting_.empty()) return limit_->allows_at(now, bytes_of(waiting_.front().transmit));
  return room(now) == 0 ? limit_->allows_at(now, geometry_.coded_bytes()) - kMaxBacklog : kNever;
}

}  // namespace freshet::swarm
