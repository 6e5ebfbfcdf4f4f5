#include "daemon/net/uplink.hpp"

#include <algorithm>

#include "daemon/base/tune.hpp"

namespace freshet::net {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSampleTime = 100ms;
const double kDecayPerSample = 0.01 * double(tune("DECAY", 96));
constexpr double kLargestAssumedGain = 4;

const Duration kQueueTime = 1ms * tune("QUEUE", 13);
const double kQueueBytes = 1024. * double(tune("CONST", 24));
// Less than this in flight would cost more in acknowledgements than it saves.
const std::size_t kLeastInFlight = tune("LEAST", 12) << 10;
constexpr Duration kLongRoundTrip = 10ms;

// However many connections have work, about this many are sending at one time.
const std::size_t kMostSenders = tune("SENDERS", 6);
const std::size_t kFewestTurns = tune("TURNS", 2);

}  // namespace

bool PeakRate::add(Instant now, std::size_t bytes) {
  const bool is_new = now - sample_start_ > kSampleTime;
  if (is_new) {
    peak_ *= kDecayPerSample;
    sample_start_ = now;
    sample_bytes_ = 0;
  }
  sample_bytes_ += bytes;
  // What has passed so far is a floor for the whole sample, so a fast link is found within milliseconds.
  peak_ = std::max(peak_, static_cast<double>(sample_bytes_) / to_seconds(kSampleTime));
  return is_new;
}

// Going by what it has sent alone, a node that was idle for a while would stay slow. Most links are as fast one
// way as the other, so that is assumed of one that has shown a fair part of it.
double Uplink::capacity() const {
  const double up = sent_.bytes_per_second();
  const double down = received_.bytes_per_second();
  return down < kLargestAssumedGain * up ? std::max(up, down) : up;
}

std::size_t Uplink::most_turns() const {
  const auto fitting = static_cast<std::size_t>(capacity() * to_seconds(kQueueTime) + kQueueBytes) / kLeastInFlight;
  return std::max(kFewestTurns, fitting);
}

bool Uplink::take_turn(Instant now, Sender sender, std::function<void()> wake) {
  const auto place = std::ranges::find(waiting_, sender, [](const auto& waiter) { return waiter.first; });
  const auto moving = std::ranges::count_if(turns_, [now](const auto& turn) { return now - turn.second < kStallTime; });
  if (static_cast<std::size_t>(moving + (place - waiting_.begin())) >= most_turns()) {
    if (place == waiting_.end()) waiting_.emplace_back(sender, std::move(wake));
    return false;
  }
  if (place != waiting_.end()) waiting_.erase(place);
  turns_[sender] = now;
  if (!waiting_.empty()) waiting_.front().second();
  return true;
}

void Uplink::end_turn(Sender sender) {
  turns_.erase(sender);
  std::erase_if(waiting_, [sender](const auto& waiter) { return waiter.first == sender; });
  if (!waiting_.empty()) waiting_.front().second();
}

void Uplink::on_written(Instant now, Sender sender, std::size_t bytes) {
  if (const auto turn = turns_.find(sender); turn != turns_.end()) turn->second = now;
  if (sent_.add(now, bytes)) {
    usual_senders_ = std::max({sample_senders_.size(), usual_senders_ - 1, std::size_t{1}});
    sample_senders_.clear();
  }
  sample_senders_.insert(sender);
}

// With two round trips, a rate that this limit holds down can grow. A taker asks for many records at once
// only if its path is long, or its acknowledgements are slow to come, and it then needs more than its share.
std::optional<std::size_t> Uplink::bytes_in_flight(std::size_t records_queued) const {
  if (round_trip_ >= kLongRoundTrip) return std::nullopt;
  const std::size_t senders = std::min({std::max(usual_senders_, sample_senders_.size()), kMostSenders, most_turns()});
  const auto total = static_cast<std::size_t>(capacity() * to_seconds(kQueueTime + 2 * round_trip_) + kQueueBytes);
  const std::size_t demand = std::max<std::size_t>(3, records_queued) - 1;
  return std::max(kLeastInFlight, total / senders) * demand * demand / 4;
}

}  // namespace freshet::net
