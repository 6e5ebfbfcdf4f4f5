#include "daemon/multicast/audience.hpp"

namespace freshet::multicast {
namespace {

using namespace std::chrono_literals;

// A listener that has reported none of what was sent in this time does not hear the group.
constexpr Duration kDeafTime = 1s;
// A report may be 200 ms apart from the last, and wait as long for TCP to send it again.
constexpr Duration kUnansweredTime = 500ms;
// A probe and its answer take far less.
constexpr Duration kNewcomerTime = 100ms;

}  // namespace

std::uint64_t Audience::on_burst(Instant now, std::size_t datagrams) {
  while (bursts_.size() > 1 && bursts_[1].sent < now - 2 * kDeafTime) bursts_.pop_front();
  bursts_.push_back({next_sequence_, now});
  next_sequence_ += datagrams;
  return bursts_.back().first_sequence;
}

std::optional<Instant> Audience::sent_at(std::uint64_t sequence) const {
  const auto after = std::ranges::upper_bound(bursts_, sequence, {}, &Burst::first_sequence);
  if (after == bursts_.begin() || sequence >= next_sequence_) return std::nullopt;
  return std::prev(after)->sent;
}

std::uint64_t Audience::last_sent_before(Instant time) const {
  const auto later = std::ranges::lower_bound(bursts_, time, {}, &Burst::sent);
  return (later == bursts_.end() ? next_sequence_ : later->first_sequence) - 1;
}

// A weak uplink delays reports, but that queue is not the group's. So the delay is the least round trip and
// what the way there has grown by, or the round trip if the two clocks have drifted further apart.
std::optional<Duration> Audience::on_report(Instant now, PeerId peer, const protocol::GroupReport& report) {
  // A rate that was found for other listeners says nothing of these.
  if (members_.empty()) rate_control_ = {};
  Member& member = members_.contains(peer) ? members_.at(peer) : members_.add(peer, {now});
  const std::optional<Instant> sent = sent_at(report.highest_sequence);
  if (!sent || report.highest_sequence < member.last.highest_sequence) return std::nullopt;
  const Duration round_trip = std::max(now - *sent - report.age, Duration{});
  const Duration transit = report.arrival - sent->time_since_epoch();
  member.least_round_trip = std::min(member.least_round_trip, round_trip);
  member.least_transit = std::min(member.least_transit, transit);

  const protocol::GroupReport& last = member.last;
  if (member.is_hearing && report.highest_sequence > last.highest_sequence) {
    const std::uint64_t expected = report.highest_sequence - last.highest_sequence;
    const std::uint64_t lost = expected - std::min(expected, report.received - last.received);
    const Duration queueing = std::min(round_trip - member.least_round_trip, transit - member.least_transit);
    const RateControl::Sample sample{last.highest_sequence + 1,          static_cast<double>(expected),
                                     static_cast<double>(lost),          report.arrival - last.arrival,
                                     member.least_round_trip + queueing, queueing};
    member.loss.add(sample.expected, sample.lost);
    rate_control_.on_sample(now, peer, sample);
  }
  member.last = report;
  member.is_hearing = report.highest_sequence >= last_sent_before(now - kDeafTime);
  return round_trip;
}

void Audience::remove(PeerId peer) {
  members_.erase(peer);
  rate_control_.forget(peer);
}

void Audience::advance(Instant now, bool was_limited, bool was_blocked) {
  std::optional<std::uint64_t> answered;
  for (auto& [peer, member] : members_) {
    if (member.last.highest_sequence < last_sent_before(now - kDeafTime)) member.is_hearing = false;
    if (member.is_hearing) {
      answered = std::max(answered.value_or(0), member.last.highest_sequence);
    } else {
      rate_control_.forget(peer);
    }
  }
  rate_control_.advance(now, {next_sequence_, was_limited, was_blocked,
                              answered && *answered < last_sent_before(now - kUnansweredTime)});
}

std::size_t Audience::newcomers(Instant now) const {
  return std::ranges::count_if(members_, [now](const auto& entry) {
    return !entry.second.is_hearing && now - entry.second.joined < kNewcomerTime;
  });
}

std::vector<Audience::Listener> Audience::hearing() const {
  std::vector<Listener> listeners;
  for (const auto& [peer, member] : members_) {
    if (member.is_hearing) listeners.push_back({peer, member.loss.share(), member.joined});
  }
  return listeners;
}

double Audience::typical_loss() const {
  std::vector<Listener> listeners = hearing();
  std::ranges::sort(listeners, {}, &Listener::loss);
  return listeners.empty() ? 0 : listeners[(listeners.size() - 1) / 2].loss;
}

}  // namespace freshet::multicast
