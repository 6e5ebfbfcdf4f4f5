#include "daemon/swarm/receive/check_queue.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

// Prompt checks then take at most a quarter of a core, and hold no packet up for long.
constexpr int kPausePerWork = 3;
constexpr Duration kMaxPause = 100ms;
// Nothing waits for these verdicts, so on a slow link they too can share a batch. Each batch raises every
// generator, and a few seconds make that cost small.
constexpr Duration kRelaxedWait = 6s;
// The allowance for a folded block until its verdict: the engine's records, and its term of the equation.
constexpr std::size_t kFoldedBytes = 2048;

}  // namespace

// The first check also decodes the generators. That waits until the swarm is up to speed, and for a random
// time, in case many peers share a machine.
CheckQueue::CheckQueue(std::size_t parallel, std::size_t packet_bytes, Rng& rng)
    : parallel_(parallel),
      folded_per_packet_(ceil_div(packet_bytes, kFoldedBytes)),
      relaxed_wait_(1s + 1ms * static_cast<int>(rng.below(2000))) {}

void CheckQueue::push(Instant now, Check::Packet packet, Priority priority) {
  folded_ += packet.payload ? 0 : 1;
  (priority == Priority::kSuspect ? suspect_ : trusted_).push_back(std::move(packet));
  wanted_by_ = std::min(wanted_by_, priority == Priority::kRelaxed ? now + relaxed_wait_ : now);
}

std::vector<Check> CheckQueue::take_due(Instant now, bool urgent, bool is_last) {
  const bool full =
      (is_last ? waiting() > 0 : weight_of(waiting(), folded_) >= full_batch_) && running_ < parallel_;
  const bool due = waiting() > 0 && running_ == 0 && (urgent || now >= deadline());
  if (!full && !due) return {};
  std::vector<Check> batches;
  for (std::vector<Check::Packet>* packets : {&suspect_, &trusted_}) {
    if (!packets->empty()) batches.push_back({std::exchange(*packets, {})});
  }
  folded_ = 0;
  running_ += batches.size();
  relaxed_wait_ = kRelaxedWait;
  started_ = now;
  wanted_by_ = kNever;
  return batches;
}

void CheckQueue::on_finished(Instant now) {
  --running_;
  paused_until_ = now + std::min(kMaxPause, kPausePerWork * (now - started_));
}

Instant CheckQueue::deadline() const {
  return running_ > 0 || waiting() == 0 ? kNever : std::max(wanted_by_, paused_until_);
}

}  // namespace freshet::swarm
