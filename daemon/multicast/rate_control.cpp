#include "daemon/multicast/rate_control.hpp"

#include <cmath>
#include <utility>

namespace freshet::multicast {
namespace {

using namespace std::chrono_literals;

constexpr double kMinRate = 100;
constexpr double kMaxRate = 1e7;  // Over 100 Gbit/s.

// So small that a switch's queue covers it, and the link stays busy.
constexpr double kDecrease = 0.05;
// Datagrams a round trip, in each round trip. It gives that decrease the throughput of Reno.
constexpr double kIncrease = 3 * kDecrease / (2 - kDecrease);
// These two as a share of the rate, each second. The second fills a queue by half before a report tells.
constexpr double kMaxGrowth = 25;
constexpr double kRefillGrowth = 3;
// Over what the typical listener gets. It bounds the loss while a report is on its way.
constexpr double kMaxLead = 1.5;
// One sample's delivery rate is no more exact.
constexpr double kSampleError = 0.2;

// More than the error in measuring a rate over a few bursts.
constexpr double kHeadroom = 1.15;

// More is congestion, with or without a queue.
constexpr double kMaxRandomLoss = 0.15;
// Bursts and busy processors add as much on an idle path.
constexpr Duration kShortQueue = 4ms;
// Listeners report in turn, so congestion counts for a few of their intervals.
constexpr Duration kCongestionMemory = 100ms;

}  // namespace

void LossAverage::add(double expected, double lost) {
  const double kept = std::exp(-expected / memory_);
  expected_ = expected_ * kept + expected;
  lost_ = lost_ * kept + lost;
}

double RateControl::Sample::delivery_rate() const {
  return (expected - lost) / to_seconds(std::max<Duration>(span, 1ms));
}

double RateControl::random_loss() const {
  std::vector<double> shares;
  for (const auto& [peer, listener] : listeners_) {
    if (!listener.loss_without_queue.is_empty())
      shares.push_back(
          std::min({listener.loss_without_queue.share(), listener.loss.share(), kMaxRandomLoss}));
  }
  std::ranges::sort(shares);
  return shares.empty() ? 0 : shares[shares.size() / 2];
}

// Loss is random if it comes without a queue. If that is underestimated, the rate falls until the queue has
// gone, and it is learned. A sample that shows congestion teaches only a little, since buffers may be small.
void RateControl::on_sample(Instant now, PeerId listener, const Sample& sample) {
  const bool has_queue = sample.queueing > kShortQueue;
  const double usual = (last_decrease_ || has_queue ? random_loss() : kMaxRandomLoss) * sample.expected;
  const double allowed = usual + 3 * std::sqrt(usual);
  Listener& state = listeners_.contains(listener) ? listeners_.at(listener) : listeners_.add(listener);
  state.loss.add(sample.expected, sample.lost);
  if (!has_queue) state.loss_without_queue.add(sample.expected, std::min(sample.lost, allowed + 1));
  state.latest = sample;
  has_news_ = true;
  if (sample.lost <= allowed || sample.first_sequence < recovery_sequence_) return;
  state.congested = now;
  // A stalled sender or listener delivers little too, but only a full link drops much.
  const bool is_overrun = sample.lost - usual > kSampleError / 2 * sample.expected;
  state.delivery_rate = is_overrun ? sample.delivery_rate() : rate_;
}

// Of two, the first.
RateControl::Sample RateControl::median_by(auto order) const {
  std::vector<Sample> samples;
  for (const auto& [peer, listener] : listeners_) samples.push_back(listener.latest);
  std::ranges::sort(samples, {}, order);
  return samples.empty() ? Sample{} : samples[(samples.size() - 1) / 2];
}

void RateControl::decrease(Instant now, std::uint64_t next_sequence, double to) {
  rate_ = std::max(to, kMinRate);
  const bool is_same_congestion = last_decrease_ > now - 2 * kCongestionMemory;
  had_queue_ = (had_queue_ && is_same_congestion) || median_by(&Sample::queueing).queueing > 2 * kShortQueue;
  last_decrease_ = now;
  recovery_sequence_ = next_sequence;
  for (auto& [peer, listener] : listeners_) listener.congested.reset();
}

// The longer since the last congestion the faster, as in CUBIC, and faster still if its queue has gone.
// Beside a queue, no faster than TCP.
void RateControl::increase(Instant now, Duration elapsed) {
  double slope = rate_ * kMaxGrowth;
  if (last_decrease_)
    slope = rate_ * std::clamp(to_seconds(now - *last_decrease_), had_queue_ ? kRefillGrowth : 0, kMaxGrowth);
  if (const Sample typical = median_by(&Sample::queueing); typical.queueing > kShortQueue)
    slope = std::min(slope, kIncrease / std::pow(to_seconds(typical.delay), 2));
  const double delivered =
      median_by([](const Sample& sample) { return -sample.delivery_rate(); }).delivery_rate();
  rate_ = std::max(rate_, std::min({rate_ + slope * to_seconds(elapsed), kMaxLead * delivered, kMaxRate}));
}

// The socket's buffer paces a stream that fills its own interface. The rate stays a little above that, so
// that bursts stay short and a decrease soon takes effect.
void RateControl::follow_interface(Instant now, const Round& round) {
  if (!round.was_blocked) return blocked_since_.reset();
  if (blocked_since_ && now - blocked_since_->first < kCongestionMemory) return;
  if (const auto since = std::exchange(blocked_since_, std::pair(now, round.next_sequence))) {
    const double sent =
        static_cast<double>(round.next_sequence - since->second) / to_seconds(now - since->first);
    rate_ = std::max(std::min(rate_, kHeadroom * sent), kMinRate);
  }
}

void RateControl::advance(Instant now, const Round& round) {
  follow_interface(now, round);
  const Duration elapsed = std::min(now - std::exchange(last_round_, now).value_or(now), kCongestionMemory);
  std::vector<double> delivered;
  for (const auto& [peer, listener] : listeners_) {
    if (listener.congested > now - kCongestionMemory) delivered.push_back(listener.delivery_rate);
  }
  // At least half of the listeners keep up with what is left.
  if (const std::size_t half = listeners_.size() / 2; delivered.size() > half) {
    std::ranges::sort(delivered);
    const double got = std::max(delivered[half] / (1 - random_loss()), rate_ / 4);
    decrease(now, round.next_sequence, (1 - kDecrease) * (got < (1 - kSampleError) * rate_ ? got : rate_));
  } else if (round.is_unanswered) {
    if (last_decrease_ < now - kCongestionMemory) decrease(now, round.next_sequence, rate_ / 2);
  } else if (round.was_limited && has_news_) {
    increase(now, elapsed);
  }
  has_news_ = false;
}

}  // namespace freshet::multicast
