#include "daemon/swarm/flow.hpp"

#include <algorithm>

#include "core/util/error.hpp"

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

// Covers the waits for a core that the quickest packet did not meet.
constexpr Duration kSlack = 15ms;
constexpr Duration kMaxQueueing = 100ms;  // A later answer was held back.
constexpr Duration kFirstTimeout = 250ms;
constexpr std::size_t kMinPerPath = 2;

void smooth(Duration& average, Duration sample) {
  average = average == Duration{} ? sample : (3 * average + sample) / 4;
}

}  // namespace

Duration Flow::on_delivered(Instant now, PeerId peer) {
  Path& path = paths_.at(peer);
  require(path.under_way.count() > 0, "a packet starts before it is delivered");
  const Duration latency = now - path.under_way.oldest();
  path.under_way.forget_oldest();
  path.last_delivery = now;
  path.quickest = std::min(path.quickest, latency);
  smooth(path.latency, latency);
  path.counted_until.note(now + std::max(path.quickest * 3 / 2, path.round_trip) + kSlack);
  note_latency(latency);
  return latency;
}

void Flow::on_round_trip(PeerId peer, Duration time) {
  smooth(paths_.at(peer).round_trip, std::min(time, kMaxQueueing));
}

void Flow::note_latency(Duration latency) {
  latest_latencies_[deliveries_++ % latest_latencies_.size()] = latency;
  auto sorted = latest_latencies_;
  const auto count = static_cast<std::ptrdiff_t>(std::min(deliveries_, sorted.size()));
  std::nth_element(sorted.begin(), sorted.begin() + count / 2, sorted.begin() + count);
  usual_latency_ = sorted[count / 2];
}

void Flow::on_cancelled(PeerId peer, std::size_t packets) {
  paths_.at(peer).under_way.forget_newest(packets);
}

void Flow::advance(Instant now) {
  now_ = now;
  for (auto& [peer, path] : paths_) path.counted_until.forget_before(now);
}

Instant Flow::late_at(const Path& path) const {
  if (path.under_way.count() == 0) return kNever;
  return std::max(path.under_way.oldest(), path.last_delivery) +
         (deliveries_ == 0 ? kFirstTimeout : 2 * usual_latency_ + kSlack);
}

Instant Flow::neglected_at(const Path& path) {
  return path.under_way.count() == 0 ? path.last_delivery + 4 * path.latency + kSlack : kNever;
}

// No path counts for much more than it delivers, so none can fill the window by dawdling.
bool Flow::has_room(std::size_t extra, std::size_t extra_per_path) const {
  std::size_t busy = 0;
  std::size_t window = least_window_ + extra;
  for (const auto& [peer, path] : paths_) {
    if (now_ < late_at(path))
      busy += std::min(path.under_way.count(), kMinPerPath + extra_per_path + path.counted_until.count());
    window += path.counted_until.count();
  }
  return busy < window;
}

// A path's share of the least window is large only where there are few, as between a lone pair.
bool Flow::has_room_on(PeerId peer, std::size_t extra) const {
  const Path& path = paths_.at(peer);
  const std::size_t least =
      std::max(kMinPerPath, least_window_ / paths_.size()) + (is_late(peer) ? 0 : extra);
  return path.under_way.count() < least + path.counted_until.count();
}

bool Flow::is_busy_without(PeerId peer) const {
  return std::ranges::any_of(paths_, [&](const auto& other) {
    return other.first != peer && other.second.under_way.count() > 0 && now_ < late_at(other.second);
  });
}

Instant Flow::deadline() const {
  Instant earliest = kNever;
  for (const auto& [peer, path] : paths_) {
    for (const Instant change : {late_at(path), neglected_at(path)}) {
      if (change > now_) earliest = std::min(earliest, change);
    }
  }
  return earliest;
}

}  // namespace freshet::swarm
