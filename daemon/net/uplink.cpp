#include "daemon/net/uplink.hpp"

#include <algorithm>
#include <bit>

namespace freshet::net {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSampleTime = 100ms;
constexpr double kDecayPerSample = 0.96;

// The budget, before any gain.
constexpr Duration kQueueTime = 12ms;
constexpr double kQueueBytes = 8 << 10;
constexpr Duration kLongRoundTrip = 10ms;

// The gain settles where a little over half the looks at the interface find it idle.
constexpr Duration kProbeInterval = 4ms;
constexpr double kGainWhenIdle = 1.02;
constexpr double kGainWhenBusy = 0.975;
constexpr double kMaxGain = 4;
// A sender that has written nothing for this long is not looked at.
constexpr Duration kStallTime = 150ms;

// However many connections have work, about this many are sending at one time.
constexpr std::size_t kMaxSenders = 6;
// Less than this in flight would cost more in acknowledgements and wake-ups than it saves.
constexpr std::size_t kMinInFlight = 12 << 10;

// With little unsent data in the kernel, "written" means "nearly sent", which the send window relies on. On a
// fast link a fixed amount would wake a sender many times in each batch.
constexpr Duration kUnsentTime = 400us;
constexpr std::size_t kMinUnsent = 64 << 10;
constexpr std::size_t kMaxUnsent = 1 << 20;

}  // namespace

// With two round trips, a rate that the budget holds down can grow.
std::size_t Uplink::budget() const {
  const Duration time = kQueueTime + 2 * std::min(round_trip_, kLongRoundTrip);
  return static_cast<std::size_t>(gain_ * (bytes_per_second_ * to_seconds(time) + kQueueBytes));
}

void Uplink::forget(Sender& sender) {
  const std::scoped_lock lock(mutex_);
  last_written_.erase(&sender);
  sample_.senders.erase(&sender);
}

void Uplink::on_round_trip(Duration time) {
  const std::scoped_lock lock(mutex_);
  round_trip_ = std::min(round_trip_, time);
}

void Uplink::on_resuming(Instant now) {
  const std::scoped_lock lock(mutex_);
  if (now - last_probe_ < kProbeInterval) return;
  last_probe_ = now;
  const bool is_idle = std::ranges::none_of(last_written_, [now](const auto& entry) {
    return now - entry.second < kStallTime && entry.first->has_bytes_queued();
  });
  gain_ = std::clamp(gain_ * (is_idle ? kGainWhenIdle : kGainWhenBusy), 1.0, kMaxGain);
}

void Uplink::on_written(Instant now, Sender& sender, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  last_written_[&sender] = now;
  if (now - sample_.start > kSampleTime) {
    bytes_per_second_ *= kDecayPerSample;
    usual_senders_ = std::max({sample_.senders.size(), usual_senders_ - 1, std::size_t{1}});
    sample_ = {now};
  }
  sample_.bytes += bytes;
  sample_.senders.insert(&sender);
  // What has left so far is a floor for the whole sample, so a fast link is found within milliseconds.
  bytes_per_second_ =
      std::max(bytes_per_second_, static_cast<double>(sample_.bytes) / to_seconds(kSampleTime));
}

// A downloader asks for many records at once only if its path is long, or its acknowledgements are slow to
// come, and it then needs more than its share.
std::optional<std::size_t> Uplink::bytes_in_flight(std::size_t records_queued) const {
  const std::scoped_lock lock(mutex_);
  if (round_trip_ >= kLongRoundTrip) return std::nullopt;
  const std::size_t senders = std::min(std::max(usual_senders_, sample_.senders.size()), kMaxSenders);
  const std::size_t demand = std::max<std::size_t>(3, records_queued) - 1;
  return std::max(kMinInFlight, budget() / senders) * demand * demand / 4;
}

std::size_t Uplink::unsent_bytes() const {
  const std::scoped_lock lock(mutex_);
  const auto bytes = static_cast<std::size_t>(bytes_per_second_ * to_seconds(kUnsentTime));
  return std::bit_floor(std::clamp(bytes, kMinUnsent, kMaxUnsent));
}

}  // namespace freshet::net
