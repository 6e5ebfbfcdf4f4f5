#include "daemon/net/record_scheduler.hpp"

#include <utility>

namespace freshet::net {
namespace {

using namespace std::chrono_literals;

// One generation by default, which the receiver can write to one place.
constexpr std::size_t kMaxRunLength = 32;
// Runs double while they take less than this, so no packet waits long behind a slow path's run.
constexpr Duration kMaxRunTime = 8ms;

// A path this much slower adds little, and its packets hold up the end. It is only probed now and then.
constexpr double kFarSlower = 4;
constexpr Duration kPathProbeInterval = 2s;

}  // namespace

void RecordScheduler::set_stream(StreamId id, std::shared_ptr<PayloadHandler> handler) {
  auto stream = std::make_shared<Stream>(id, std::move(handler));
  const std::scoped_lock lock(mutex_);
  streams_[id].swap(stream);
}

void RecordScheduler::remove_stream(StreamId id) {
  std::unique_lock lock(mutex_);
  const auto removed = streams_.extract(id);
  std::erase_if(queue_, [id](const auto& entry) { return entry.first == id; });
  waiting_ = queue_.size();
  lock.unlock();
}

std::shared_ptr<RecordScheduler::Stream> RecordScheduler::find_stream(StreamId id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : found->second;
}

RecordScheduler::CarrierRef RecordScheduler::add_carrier(Instant now, Carrier carrier) {
  const std::scoped_lock lock(mutex_);
  const auto added = carriers_.insert(carriers_.end(), std::move(carrier));
  wake_one(now);
  return added;
}

void RecordScheduler::remove_carrier(CarrierRef carrier) {
  const std::scoped_lock lock(mutex_);
  carriers_.erase(carrier);
}

void RecordScheduler::push(Instant now, StreamId stream, std::vector<OutgoingPacket> packets) {
  const std::scoped_lock lock(mutex_);
  for (OutgoingPacket& packet : packets) queue_.emplace_back(stream, std::move(packet));
  waiting_ = queue_.size();
  wake_one(now);
}

// Some carrier always is: the quickest of the preferred ones, or else of all.
bool RecordScheduler::is_usable(Instant now, const Carrier& carrier) const {
  return std::ranges::none_of(carriers_, [&](const Carrier& other) {
    if (other.is_preferred != carrier.is_preferred) return other.is_preferred;
    return other.path != carrier.path && other.seconds_per_byte > 0 &&
           carrier.seconds_per_byte > kFarSlower * other.seconds_per_byte &&
           now < carrier.last_taken + kPathProbeInterval;
  });
}

void RecordScheduler::wake_one(Instant now) {
  if (queue_.empty()) return;
  Carrier* quickest = nullptr;
  for (Carrier& carrier : carriers_) {
    if (carrier.is_idle && (quickest == nullptr || carrier.seconds_per_byte < quickest->seconds_per_byte) &&
        is_usable(now, carrier))
      quickest = &carrier;
  }
  if (quickest == nullptr) return;
  quickest->is_idle = false;
  quickest->wake();
}

RecordScheduler::Run RecordScheduler::take(Instant now, CarrierRef carrier) {
  const std::scoped_lock lock(mutex_);
  Run run;
  if (!queue_.empty() && is_usable(now, *carrier)) {
    run.stream = queue_.front().first;
    for (; !queue_.empty() && queue_.front().first == run.stream && run.packets.size() < carrier->run_length;
         queue_.pop_front())
      run.packets.push_back(std::move(queue_.front().second));
    waiting_ = queue_.size();
    carrier->last_taken = now;
  }
  carrier->is_idle = run.packets.empty();
  wake_one(now);
  return run;
}

void RecordScheduler::on_run_sent(Instant now, CarrierRef carrier, std::size_t bytes) {
  if (bytes == 0) return;
  const std::scoped_lock lock(mutex_);
  const Duration time = now - carrier->last_taken;
  carrier->run_length = time < kMaxRunTime ? std::min(2 * carrier->run_length, kMaxRunLength)
                                           : ceil_div(carrier->run_length, 2);
  carrier->seconds_per_byte +=
      (to_seconds(time) / static_cast<double>(bytes) - carrier->seconds_per_byte) / 4;
  carrier->bytes_moved += bytes;
}

void RecordScheduler::on_received(CarrierRef carrier, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  carrier->bytes_moved += bytes;
}

std::size_t RecordScheduler::take_busiest_path() {
  const std::scoped_lock lock(mutex_);
  if (carriers_.empty()) return 0;
  const std::size_t path = std::ranges::max_element(carriers_, {}, &Carrier::bytes_moved)->path;
  for (Carrier& carrier : carriers_) carrier.bytes_moved = 0;
  return path;
}

}  // namespace freshet::net
