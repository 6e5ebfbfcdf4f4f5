#include "daemon/multicast/repair_planner.hpp"

#include <cmath>
#include <utility>

namespace freshet::multicast {
namespace {

using namespace std::chrono_literals;

// Of the slices sent: all that unusual listeners together can cost the others.
constexpr double kAllowanceShare = 0.025;
// About one listener in a thousand loses more of a batch than the mean and so many deviations.
constexpr double kDeviations = 3.5;
// Listeners give up sooner.
constexpr Duration kBatchMemory = 3s;
// Beyond two round trips, after which a datagram that nobody has reported on is taken to be lost.
constexpr Duration kReportSlack = 10ms;

}  // namespace

RepairPlanner::SentBatch* RepairPlanner::find(std::uint32_t number) {
  const std::uint32_t place = batches_.empty() ? 0 : number - batches_.front().batch.number;
  return place < batches_.size() ? &batches_[place] : nullptr;
}

std::size_t RepairPlanner::usual_most(const Batch& batch) const {
  const double mean = conditions_.typical_loss / (1 - std::min(conditions_.typical_loss, 0.5)) *
                      static_cast<double>(layout_.slices_in(batch));
  return std::min(kMaxRepairedSlices,
                  static_cast<std::size_t>(std::lround(mean + kDeviations * std::sqrt(mean))));
}

void RepairPlanner::add_due(SentBatch& sent, std::size_t count) {
  count = std::min(count, kMaxIndices - sent.next_index - sent.due);
  if (count > 0 && sent.due == 0) due_.push_back(sent.batch.number);
  sent.due += count;
}

void RepairPlanner::on_started(Instant now, const Batch& batch) {
  while (!batches_.empty() && batches_.front().due == 0 && now - batches_.front().started > kBatchMemory)
    batches_.pop_front();
  batches_.push_back({batch, now, layout_.slices_in(batch)});
}

void RepairPlanner::on_sent(Instant now, const Batch& batch, std::uint64_t last_sequence,
                            std::size_t repairs) {
  SentBatch* sent = find(batch.number);
  if (sent == nullptr) return;
  sent->sendings.push_back({last_sequence, now, repairs});
  sent->under_way -= repairs;
  if (repairs > 0) return;
  allowance_ =
      std::min(kMaxAllowance, allowance_ + kAllowanceShare * static_cast<double>(layout_.slices_in(batch)));
  if (conditions_.has_unheard) add_due(*sent, usual_most(batch));
}

void RepairPlanner::on_need(Instant now, const Reporter& reporter, const protocol::RepairNeed& need) {
  SentBatch* sent = find(need.batch);
  if (sent == nullptr || sent->sendings.empty() || need.repairs > kMaxRepairedSlices) return;
  std::size_t coming = sent->due + sent->under_way;
  for (const auto& [last_sequence, time, repairs] : sent->sendings) {
    if (last_sequence <= reporter.highest_sequence || now - time > 2 * reporter.round_trip + kReportSlack)
      continue;
    if (repairs == 0) return;
    coming += repairs;
  }
  if (need.repairs <= coming) return;
  const std::size_t more = need.repairs - coming;
  const std::size_t total = sent->next_index - layout_.slices_in(sent->batch) + sent->due + more;
  const auto unusual = static_cast<double>(std::min(more, total - std::min(total, usual_most(sent->batch))));
  if (unusual > allowance_ && !conditions_.is_idle) return;
  allowance_ = std::max(allowance_ - unusual, 0.0);
  add_due(*sent, more);
}

RepairPlanner::Repairs RepairPlanner::take_due() {
  SentBatch& sent = *find(due_.front());
  due_.pop_front();
  const Repairs repairs{sent.batch, sent.next_index, std::exchange(sent.due, 0)};
  sent.next_index += repairs.count;
  sent.under_way += repairs.count;
  return repairs;
}

}  // namespace freshet::multicast
