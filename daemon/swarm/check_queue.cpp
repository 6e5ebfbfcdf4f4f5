#include "daemon/swarm/check_queue.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

constexpr int kRestPerWork = 3;
constexpr Duration kMaxRest = 100ms;
constexpr Duration kRelaxedWait = 1500ms;

}  // namespace

// The first check also builds the tables. That waits until the swarm is up to speed, and for a random time,
// in case many peers share a machine.
CheckQueue::CheckQueue(std::size_t parallel, Rng& rng)
    : parallel_(parallel), relaxed_wait_(1s + 1ms * static_cast<int>(rng.below(2000))) {}

void CheckQueue::push(Instant now, Check::Packet packet, Lane lane) {
  (lane == Lane::kStranger ? strangers_ : trusted_).push_back(std::move(packet));
  wanted_by_ = std::min(wanted_by_, lane == Lane::kRelaxed ? now + relaxed_wait_ : now);
}

std::vector<Check> CheckQueue::take_due(Instant now, bool urgent) {
  const bool full = waiting() >= full_batch_ && running_ < parallel_;
  const bool due = waiting() > 0 && running_ == 0 && (urgent || now >= deadline());
  if (!full && !due) return {};
  std::vector<Check> batches;
  for (std::vector<Check::Packet>* packets : {&strangers_, &trusted_}) {
    if (!packets->empty()) batches.push_back({std::exchange(*packets, {})});
  }
  running_ += batches.size();
  relaxed_wait_ = kRelaxedWait;
  started_ = now;
  wanted_by_ = kNever;
  return batches;
}

void CheckQueue::on_finished(Instant now) {
  --running_;
  rested_ = now + std::min(kMaxRest, kRestPerWork * (now - started_));
}

Instant CheckQueue::deadline() const {
  return running_ > 0 || waiting() == 0 ? kNever : std::max(wanted_by_, rested_);
}

}  // namespace freshet::swarm
