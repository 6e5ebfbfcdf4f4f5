#include "daemon/multicast/transmitter.hpp"

#include <utility>

namespace freshet::multicast {
namespace {

using namespace std::chrono_literals;

// A burst takes this long at the stream's rate, which fits any switch's buffer.
constexpr Duration kBurstTime = 2ms;
// Makes up for a thread that wakes late.
constexpr Duration kPacingSlack = 4ms;
// About one report from each listener.
constexpr Duration kRoundTime = 20ms;
// The last batch's repairs are asked for within this time.
constexpr Duration kLingerTime = 60ms;
// A switch may take a second to act on a new member.
constexpr Duration kFirstProbeBackoff = 5ms;
constexpr Duration kMaxProbeBackoff = 1s;

}  // namespace

Transmitter::Transmitter(const manifest::Ticket& ticket, const protocol::GroupStream& stream,
                         const Layout& layout, Load load, double max_rate)
    : layout_(layout),
      load_(std::move(load)),
      max_rate_(max_rate),
      cipher_(ticket, stream),
      planner_(layout) {}

void Transmitter::on_report(Instant now, PeerId peer, const protocol::GroupReport& report) {
  const std::scoped_lock lock(mutex_);
  const std::size_t newcomers = audience_.newcomers(now);
  const std::optional<Duration> round_trip = audience_.on_report(now, peer, report);
  if (audience_.newcomers(now) > newcomers) {
    next_probe_ = now;
    probe_backoff_ = kFirstProbeBackoff;
  }
  if (!round_trip) return;
  for (const protocol::RepairNeed& need : report.needs)
    planner_.on_need(now, {report.highest_sequence, *round_trip}, need);
}

void Transmitter::remove(PeerId peer) {
  const std::scoped_lock lock(mutex_);
  audience_.remove(peer);
}

void Transmitter::enqueue(Batch batch) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(batch);
}

void Transmitter::restart_if_slow() {
  const std::scoped_lock lock(mutex_);
  audience_.restart_if_slow();
}

Transmitter::Status Transmitter::advance(Instant now, bool has_unheard, bool is_exhausted) {
  const std::scoped_lock lock(mutex_);
  if (now - last_round_ >= kRoundTime) {
    last_round_ = now;
    const auto [was_paced, was_idle, was_blocked] = std::exchange(round_, {});
    audience_.advance(now, was_paced && !was_idle && !was_blocked && audience_.rate() < max_rate_,
                      was_blocked);
    planner_.set_conditions({audience_.typical_loss(), has_unheard, is_exhausted && queue_.empty()});
  }
  Status status{audience_.hearing(), audience_.has_deaf(), audience_.newcomers(now)};
  if (status.hearing.empty()) queue_.clear();
  next_probe_ = status.has_deaf ? std::min(next_probe_, now + probe_backoff_) : kNever;
  status.is_sending = !queue_.empty() || now < std::max(paid_until_, last_data_) + kLingerTime;
  status.is_sending &= !status.hearing.empty() && now - last_data_ < kMaxProbeBackoff;
  status.typical_loss = audience_.typical_loss();
  status.rate = audience_.rate();
  for (const Batch& batch : queue_) status.queued += layout_.slices_in(batch);
  status.slice_bytes = std::exchange(slice_bytes_, 0);
  status.repair_bytes = std::exchange(repair_bytes_, 0);
  return status;
}

void Transmitter::on_blocked() {
  const std::scoped_lock lock(mutex_);
  round_.was_blocked = true;
}

Transmitter::Work Transmitter::take_work(Instant now) {
  const std::scoped_lock lock(mutex_);
  if (planner_.has_due()) {
    const auto [batch, first_index, count] = planner_.take_due();
    return {batch, first_index, first_index, first_index + count};
  }
  if (!queue_.empty()) {
    Batch batch = queue_.front();
    queue_.pop_front();
    batch.number = batches_numbered_++;
    planner_.on_started(now, batch);
    return {.batch = batch, .end_index = layout_.slices_in(batch)};
  }
  round_.was_idle = true;
  if (now < next_probe_) return {};
  next_probe_ = now + probe_backoff_;
  probe_backoff_ = std::min(2 * probe_backoff_, kMaxProbeBackoff);
  return {.end_index = 1};
}

// A batch's blocks are read again for its repairs, from the page cache, so nothing is kept in memory.
bool Transmitter::prepare(Work& work) const {
  std::vector<BlockIndex> blocks(work.batch.blocks);
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i] = work.batch.block(i);
  if (!blocks.empty()) work.blocks = load_(blocks);
  if (std::ranges::count(work.blocks, nullptr) > 0) return false;
  if (work.first_index > 0) {
    work.repairs =
        make_repairs(layout_, work.batch, work.blocks, work.first_index, work.end_index - work.first_index);
  }
  return true;
}

ByteView Transmitter::body_of(std::size_t index) const {
  if (work_.blocks.empty()) return {};
  if (work_.repairs.empty())
    return work_.blocks[layout_.block_of(index)]->bytes().subspan(layout_.offset_of(index),
                                                                  layout_.bytes_in(index));
  return ByteView(work_.repairs)
      .subspan((index - work_.first_index) * layout_.repair_bytes(), layout_.repair_bytes());
}

// Only the last datagram of a burst may be shorter than the first.
std::size_t Transmitter::burst_length(double rate) const {
  const std::size_t most = std::min({work_.end_index - work_.next_index, net::kMaxBurstDatagrams,
                                     static_cast<std::size_t>(rate * to_seconds(kBurstTime))});
  const std::size_t size = body_of(work_.next_index).size();
  std::size_t length = 1;
  for (std::size_t bytes = size + kDatagramOverheadBytes; length < most; ++length) {
    const std::size_t next = body_of(work_.next_index + length).size();
    bytes += next + kDatagramOverheadBytes;
    if (next > size || bytes > net::kMaxBurstBytes) break;
    if (next < size) return length + 1;
  }
  return length;
}

Instant Transmitter::next_burst(Instant now, net::Burst& burst) {
  const std::scoped_lock sending(sending_);
  burst.bytes.clear();
  std::unique_lock lock(mutex_);
  if (now < paid_until_) return paid_until_;
  lock.unlock();
  if (work_.is_done()) {
    work_ = {};
    if (Work work = take_work(now); !work.is_done()) {
      if (!prepare(work)) return now;
      work_ = std::move(work);
    }
  }
  lock.lock();
  if (work_.is_done()) return next_probe_;

  const double rate = std::min(audience_.rate(), max_rate_);
  const std::size_t length = burst_length(rate);
  std::uint64_t sequence = audience_.on_burst(now, length);
  paid_until_ = std::max(paid_until_, now - kPacingSlack) + from_seconds(static_cast<double>(length) / rate);
  round_.was_paced |= paid_until_ > now;
  const std::size_t first = std::exchange(work_.next_index, work_.next_index + length);
  for (std::size_t index = first; index < work_.next_index; ++index)
    (work_.repairs.empty() ? slice_bytes_ : repair_bytes_) += body_of(index).size();
  if (!work_.blocks.empty()) {
    last_data_ = now;
    if (work_.is_done())
      planner_.on_sent(now, work_.batch, sequence + length - 1,
                       work_.repairs.size() / layout_.repair_bytes());
  }
  const Instant next = paid_until_;
  lock.unlock();

  burst.datagram_bytes = body_of(first).size() + kDatagramOverheadBytes;
  for (std::size_t index = first; index < work_.next_index; ++index)
    cipher_.seal_onto(burst.bytes, {sequence++, work_.batch, index, body_of(index)});
  return next;
}

}  // namespace freshet::multicast
