#include "daemon/multicast/source_choice.hpp"

#include <utility>

#include "daemon/multicast/assembler.hpp"

namespace freshet::multicast {
namespace {

using namespace std::chrono_literals;

// Rates are compared over this time: about 50 blocks at 100 Mbit/s.
constexpr Duration kWindow = 250ms;
// Longer than the congestion of a stream that is finding its rate.
constexpr Duration kReviewTime = 1500ms;
constexpr std::uint64_t kMinDatagramsReviewed = 2 * kBatchSlices;
// A few batches at 100 Mbit/s. After it the group has ended, or is slow enough to leave room.
constexpr Duration kQuietTime = 60ms;
// Neighbours are ahead by less while all listen, since only repairs come at different times.
constexpr Duration kUsualLead = 1s;
// No overloaded link passes nothing for so long.
constexpr Duration kOutageTime = 400ms;
constexpr Duration kFirstSwarmBackoff = 2s;
constexpr Duration kMaxSwarmBackoff = 32s;

}  // namespace

double SourceChoice::group_blocks_per_second() const {
  const std::uint64_t blocks =
      std::max(last_window_blocks_, totals_.group_blocks - at_window_start_.group_blocks);
  return static_cast<double>(blocks) / to_seconds(kWindow);
}

bool SourceChoice::is_mostly_wasted(Instant now) {
  const std::uint64_t datagrams = totals_.datagrams - at_review_start_.datagrams;
  if (now - review_start_ < kReviewTime || datagrams < kMinDatagramsReviewed) return false;
  review_start_ = now;
  const Totals before = std::exchange(at_review_start_, totals_);
  return 2 * (totals_.lost + totals_.abandoned) > 2 * (before.lost + before.abandoned) + datagrams;
}

// Where both deliver and datagrams are lost, the one that gave less makes way. Leaving costs more than
// waiting, so the swarm has to win twice.
bool SourceChoice::has_lost_contest(Instant now) {
  if (now - window_start_ < kWindow) return false;
  window_start_ = now;
  const Totals before = std::exchange(at_window_start_, totals_);
  last_window_blocks_ = totals_.group_blocks - before.group_blocks;
  best_window_blocks_ = std::max(best_window_blocks_, last_window_blocks_);
  const std::uint64_t from_swarm = totals_.swarm_blocks - before.swarm_blocks;
  const bool is_contest =
      from_swarm > 0 && totals_.lost > before.lost && now >= std::max(swarm_waits_until_, grace_end_);
  const bool swarm_won_before =
      std::exchange(swarm_won_last_, is_contest && from_swarm > last_window_blocks_);
  if (!is_contest || swarm_won_last_) return swarm_won_last_ && swarm_won_before;
  swarm_backoff_ = std::clamp(2 * swarm_backoff_, kFirstSwarmBackoff, kMaxSwarmBackoff);
  swarm_waits_until_ = now + swarm_backoff_;
  swarm_window_blocks_ = from_swarm;
  return false;
}

SourceChoice::Verdict SourceChoice::advance(Instant now, const Totals& totals, bool awaits_repairs,
                                            const SwarmHasOver& swarm_has_over) {
  const Totals before = std::exchange(totals_, totals);
  if (before.group_blocks < totals.group_blocks) last_block_ = now;
  // What an outage took says nothing of the stream that follows it.
  if (before.datagrams < totals.datagrams && now - std::exchange(last_datagram_, now) > kOutageTime) {
    review_start_ = window_start_ = now;
    at_review_start_ = at_window_start_ = totals;
  }
  if (has_lost_contest(now) || is_mostly_wasted(now)) return Verdict::kLeaveGroup;
  if (is_in_grace(now)) return totals.datagrams > 0 ? Verdict::kGroupAlone : Verdict::kBoth;
  if (last_block_ < now - (awaits_repairs ? kRepairTimeout / 4 : kQuietTime)) return Verdict::kBoth;
  const bool has_won = swarm_backoff_ > Duration{};
  if (is_trusted_ && (has_won || !is_heard_) && 2 * last_window_blocks_ >= best_window_blocks_)
    return Verdict::kGroupAlone;
  if (now < swarm_waits_until_ && last_window_blocks_ >= swarm_window_blocks_) return Verdict::kGroupAlone;
  const auto usual_lead = static_cast<std::uint64_t>(group_blocks_per_second() * to_seconds(kUsualLead));
  return swarm_has_over(usual_lead) ? Verdict::kBoth : Verdict::kGroupAlone;
}

}  // namespace freshet::multicast
