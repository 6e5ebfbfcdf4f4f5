#include "daemon/swarm/promises.hpp"

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

// IDs are free, so a new one may hold up only this many packets. Each good packet allows one more.
constexpr std::size_t kStartingAllowance = 4;

constexpr Duration kMaxSilence = 3s;
constexpr Duration kMaxPromise = 20s;  // However busy the sender is with its other promises.
constexpr Duration kBenchTime = 3s;    // Gives others the first chance at what has reopened.

}  // namespace

std::size_t Promises::allowance(std::size_t most) const {
  return std::min(most, kStartingAllowance + good_packets_);
}

bool Promises::has_room(Instant now, std::size_t most) const {
  return now >= benched_until_ && live_since_.size() + unsettled_ < allowance(most);
}

void Promises::add(OfferId offer, Promise promise) {
  live_since_.push_back(promise.made);
  promises_.emplace(offer, std::move(promise));
}

Promises::Promise* Promises::find(OfferId offer) {
  const auto found = promises_.find(offer);
  return found == promises_.end() ? nullptr : &found->second;
}

const Promises::Promise* Promises::find(OfferId offer) const {
  const auto found = promises_.find(offer);
  return found == promises_.end() ? nullptr : &found->second;
}

void Promises::end_life(const Promise& promise) {
  if (!promise.lapsed) live_since_.erase(std::ranges::find(live_since_, promise.made));
}

Promises::Promise Promises::retract(Instant now, OfferId offer) {
  const Promise* promise = find(offer);
  validate(promise != nullptr && !promise->arriving, "a retraction is of no accepted offer");
  Promise retracted = std::move(promises_.extract(offer).mapped());
  end_life(retracted);
  good_packets_ = 0;
  if (++retractions_in_a_row_ >= kStartingAllowance) benched_until_ = now + kBenchTime;
  return retracted;
}

Promises::Promise Promises::fulfil(Instant now, OfferId offer) {
  require(promises_.contains(offer), "a payload is announced before it is delivered");
  Promise promise = std::move(promises_.extract(offer).mapped());
  end_life(promise);
  ++unsettled_;
  retractions_in_a_row_ = 0;
  last_payload_ = now;
  benched_until_ = {};
  return promise;
}

void Promises::on_settled(bool good) {
  --unsettled_;
  if (good) ++good_packets_;
}

// For a peer with a live promise.
Instant Promises::expiry() const {
  const Instant oldest = *live_since_.begin();
  return std::min(std::max(oldest, last_payload_) + kMaxSilence, oldest + kMaxPromise);
}

std::vector<Promises::Promise> Promises::lapse(Instant now, bool all) {
  if (is_empty() || (!all && now < expiry())) return {};
  std::vector<Promise> lapsed;
  for (auto& [offer, promise] : promises_) {
    if (promise.lapsed) continue;
    lapsed.push_back(promise);
    promise.lapsed = true;
    promise.claimed = false;
  }
  live_since_.clear();
  good_packets_ = 0;
  benched_until_ = now + kBenchTime;
  return lapsed;
}

Instant Promises::deadline(Instant now) const {
  return std::min(is_empty() ? kNever : expiry(), benched_until_ > now ? benched_until_ : kNever);
}

}  // namespace freshet::swarm
