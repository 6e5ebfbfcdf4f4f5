#include "daemon/swarm/flow_control.hpp"

#include <bit>

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

// A few of the kernel's time slices: on a busy machine a packet waits for a core several times, which the
// quickest did not.
constexpr Duration kQueueTarget = 15ms;
// Before anything is measured. Linux's least retransmission timeout is of this order.
constexpr Duration kFirstLateAfter = 250ms;

}  // namespace

void FlowControl::on_delivered(Instant now, PeerId peer, Instant started) {
  on_cancelled(peer, started);
  Path& path = paths_.at(peer);
  const Duration latency = now - started;
  path.quickest = std::min(path.quickest, latency);
  path.latency = path.latency == Duration{}
                     ? latency
                     : path.latency + (latency - path.latency) / static_cast<int>(4 * run_on(peer));
  quickest_ = std::min(quickest_, latency);
  const auto counted_until = [&](Duration round_trip) {
    return now + std::min(round_trip * 3 / 2 + kQueueTarget, late_after());
  };
  path.counted_until.push_back(counted_until(path.quickest));
  path.counted_briefly_until.push_back(counted_until(quickest_));
  path.streak = is_slow(peer) ? 0 : path.streak + 1;

  // Of one packet for each run's worth, or the median would be that of a single run.
  if (++deliveries_ % runs_.length() != 0) return;
  latest_latencies_[samples_++ % latest_latencies_.size()] = latency;
  auto sorted = latest_latencies_;
  const auto count = static_cast<std::ptrdiff_t>(std::min(samples_, sorted.size()));
  std::nth_element(sorted.begin(), sorted.begin() + count / 2, sorted.begin() + count);
  usual_latency_ = sorted[count / 2];
}

void FlowControl::on_cancelled(PeerId peer, Instant started) {
  std::deque<Instant>& under_way = paths_.at(peer).under_way;
  const auto found = std::ranges::lower_bound(under_way, started);
  require(found != under_way.end() && *found == started, "a packet starts before it ends");
  under_way.erase(found);
}

void FlowControl::advance(Instant now) {
  now_ = now;
  runs_.advance(now, deliveries_);
  timely_paths_ = 0;
  for (auto& [peer, path] : paths_) {
    for (std::deque<Instant>* counted : {&path.counted_until, &path.counted_briefly_until}) {
      while (!counted->empty() && counted->front() < now) counted->pop_front();
    }
    if (path.under_way.empty() || first_timely(path) == path.under_way.begin()) ++timely_paths_;
  }
}

Duration FlowControl::late_after() const {
  return deliveries_ == 0 ? kFirstLateAfter : 2 * usual_latency_ + kQueueTarget;
}

std::deque<Instant>::const_iterator FlowControl::first_timely(const Path& path) const {
  return std::ranges::upper_bound(path.under_way, now_ - late_after());
}

bool FlowControl::is_timely(PeerId peer) const {
  return first_timely(paths_.at(peer)) == paths_.at(peer).under_way.begin();
}

bool FlowControl::has_room(std::size_t min_window) const {
  return fits_window(min_window, &Path::counted_until, [](PeerId /*any*/) { return true; });
}

// Once slow paths make most deliveries they set the usual latency, and so would keep the whole window. A path
// that is quicker may therefore always have one packet.
bool FlowControl::has_room_for(PeerId peer) const {
  const Path& path = paths_.at(peer);
  return (path.under_way.empty() && path.latency != Duration{} && path.latency * 3 / 2 < usual_latency_) ||
         has_room();
}

// A slow path gets no more than it has shown that it carries. Where few paths are timely, as between a lone
// pair, each has a larger share of the whole.
std::size_t FlowControl::window_of(PeerId peer) const {
  const Path& path = paths_.at(peer);
  if (is_slow(peer)) return std::max<std::size_t>(1, path.counted_until.size());
  return run_on(peer) * std::max(min_path_window_, min_window_ / std::max<std::size_t>(1, timely_paths_)) +
         path.counted_until.size();
}

// A path earns its runs, since a long one would take a slow neighbour seconds.
std::size_t FlowControl::run_on(PeerId peer) const {
  return is_slow(peer) ? 1 : std::min(runs_.length(), std::bit_floor(1 + paths_.at(peer).streak / 2));
}

bool FlowControl::is_busy_without(PeerId peer) const {
  return std::ranges::any_of(paths_, [&](const auto& other) {
    return other.first != peer && first_timely(other.second) != other.second.under_way.end();
  });
}

Instant FlowControl::deadline() const {
  Instant earliest = kNever;
  for (const auto& [peer, path] : paths_) {
    if (path.under_way.empty()) continue;
    const auto timely = first_timely(path);
    if (timely != path.under_way.end()) earliest = std::min(earliest, *timely + late_after());
  }
  return earliest;
}

}  // namespace freshet::swarm
