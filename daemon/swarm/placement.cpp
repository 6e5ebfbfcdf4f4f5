#include "daemon/swarm/placement.hpp"

#include <utility>

#include "daemon/swarm/inventory.hpp"

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMinTimeout = 500ms;  // Longer than a claim waits to be sent.
constexpr Duration kMaxTimeout = 10s;

// A taker may have this many packets unplaced, and as many more as it placed within kLately.
constexpr std::size_t kDozen = 12;
constexpr Duration kLately = 100ms;
// The same, between two thanks. Reports on combinations do not show who passed them on, but thanks do.
constexpr std::size_t kGivenOnTrust = 2;
constexpr std::uint64_t kMaxWitnessLag = 24;  // Packets behind the median.

}  // namespace

void Placement::add_generations(std::uint32_t first, std::uint32_t end) {
  for (std::uint32_t index = first; index < end; ++index) {
    const Generation generation{index};
    if (manifest_.zero_blocks(generation).count() < manifest_.geometry().blocks_in(generation))
      lacking_.insert(generation);
  }
}

bool Placement::is_reissue(Generation generation) const {
  const auto found = accounts_.find(generation);
  return found != accounts_.end() && found->second.is_reissue;
}

bool Placement::has_issued_everything() const {
  const auto reissues = std::ranges::count_if(
      accounts_, [](const auto& entry) { return entry.second.is_reissue && entry.second.quota > 0; });
  return lacking_.size() == static_cast<std::size_t>(reissues);
}

bool Placement::is_claimed_in_full(Generation generation) const {
  return std::ranges::any_of(witnesses_, [&](PeerId peer) {
    const PeerView& view = takers_.at(peer).view;
    return view.is_full(generation) ||
           view.partial(generation).rank >= manifest_.geometry().blocks_in(generation);
  });
}

// Counting from the last handout lets a taker with a bad record be tried again now and then.
Placement::Priority Placement::priority(PeerId peer) const {
  const Record& record = records_.at(peer);
  const Duration each = record.time_to_place + 2 * takers_.at(peer).upload_time;
  const std::size_t on_trust = kGivenOnTrust + record.placed_lately.count();
  return {record.given_since_thanks - std::min(record.given_since_thanks, on_trust),
          record.unplaced >= kDozen + record.placed_lately.count(),
          record.last_given + each * static_cast<int>(record.unplaced + 1)};
}

Placement::Account& Placement::open(Instant now, Generation generation) {
  if (const auto found = accounts_.find(generation); found != accounts_.end()) return found->second;
  const std::size_t blocks = manifest_.geometry().blocks_in(generation);
  return accounts_[generation] = {blocks - manifest_.zero_blocks(generation).count(), now};
}

void Placement::spend_quota(Instant now, Generation generation, Account& account, std::size_t packets) {
  account.quota -= packets;
  if (account.quota > 0) return;
  lacking_.erase(generation);
  // Scaled by how long the quota took to hand out, so that it suits any link.
  account.stall_timeout =
      std::clamp(kMinTimeout + 2 * (now - account.opened), account.stall_timeout, kMaxTimeout);
  account.review = now + account.stall_timeout;
  account.latest_review = now + 4 * account.stall_timeout;  // Progress can be feigned.
}

void Placement::on_offered(Instant now, PeerId peer, const Choice& choice) {
  Account& account = open(now, choice.generation);
  account.unplaced.push_back({peer, choice.source, now});
  if (!choice.source) ++account.combinations_given[peer];
  Record& record = records_.at(peer);
  ++record.unplaced;
  ++record.given_since_thanks;
  record.last_given = now;
  spend_quota(now, choice.generation, account, 1);
}

void Placement::on_refused(PeerId peer, const Choice& choice) {
  const auto found = accounts_.find(choice.generation);
  if (found == accounts_.end()) return;
  Account& account = found->second;
  const auto handout = std::ranges::find_if(account.unplaced, [&](const Handout& given) {
    return given.taker == peer && given.source == choice.source;
  });
  if (handout == account.unplaced.end()) return;
  account.unplaced.erase(handout);
  --records_.at(peer).unplaced;
  ++account.quota;
  account.review = kNever;
  lacking_.insert(choice.generation);
}

void Placement::waive(Instant now, Generation generation) {
  Account& account = open(now, generation);
  spend_quota(now, generation, account, account.quota);
}

void Placement::on_progress(Instant now, Generation generation) {
  const auto found = accounts_.find(generation);
  if (found != accounts_.end() && found->second.quota == 0)
    found->second.review = std::min(now + found->second.stall_timeout, found->second.latest_review);
}

// Reports do not say whose combination a neighbour holds, so those count as placed in the order given.
void Placement::on_report(Instant now, PeerId reporter) {
  const PeerView& view = takers_.at(reporter).view;
  if (!view.is_complete() && view.is_ready_for(Generation{}) &&
      !std::exchange(records_.at(reporter).is_fetcher, true))
    witnesses_.insert(reporter);
  if (!witnesses_.contains(reporter)) return;
  for (auto& [generation, account] : accounts_) {
    if (account.unplaced.empty()) continue;
    const BlockMask held = view.held_sources(generation);
    std::size_t surplus = 0;
    if (!account.combinations_given.empty()) {
      const std::size_t outstanding = account.unplaced.size() + account.quota;
      surplus = outstanding - std::min(outstanding, unplaced_packets(generation));
    }
    std::erase_if(account.unplaced, [&](const Handout& handout) {
      const bool is_witness = handout.taker != reporter || reports_needed() == 1;
      if (handout.source ? !is_witness || !held[*handout.source] : surplus == 0) return false;
      if (!handout.source) --surplus;
      note_placed(now, handout);
      return true;
    });
  }
}

void Placement::on_thanks(PeerId reporter, std::span<const std::uint32_t> tags) {
  if (tags.empty() || !witnesses_.contains(reporter)) return;
  const std::uint32_t own_tag = records_.at(reporter).tag;
  for (auto& [peer, record] : records_) {
    if (record.tag != own_tag && std::ranges::find(tags, record.tag) != tags.end())
      record.given_since_thanks = 0;
  }
}

void Placement::note_placed(Instant now, const Handout& handout) {
  const auto found = records_.find(handout.taker);
  if (found == records_.end()) return;
  Record& record = found->second;
  --record.unplaced;
  record.time_to_place = (3 * record.time_to_place + (now - handout.given)) / 4;
  record.placed_lately.note(now);
}

void Placement::note_kept(PeerId peer, Duration kept_for) {
  if (const auto found = records_.find(peer); found != records_.end()) {
    found->second.time_to_place = std::max(found->second.time_to_place, 2 * kept_for);
  }
}

void Placement::review(Instant now, Generation generation, Account& account) {
  const std::size_t missing = unplaced_packets(generation);
  for (const Handout& handout : account.unplaced) {
    if (const auto record = records_.find(handout.taker); record != records_.end()) --record->second.unplaced;
    if (handout.source && missing > 0) note_kept(handout.taker, now - handout.given);
  }
  // Whoever keeps a combination to itself has a higher rank than most.
  for (const auto& [peer, given] : account.combinations_given) {
    if (missing > 0 && takers_.contains(peer) &&
        takers_.at(peer).view.held_rank(generation) >
            rank_reached_by(witnesses_.size() / 2 + 1, generation)) {
      note_kept(peer, now - account.opened);
    }
  }
  account = {missing, now, true, account.stall_timeout};
  if (missing > 0) lacking_.insert(generation);
}

// A large swarm is several generations behind its seed, and is silent about this one only for that.
bool Placement::awaits_its_turn(Generation generation) const {
  if (raw(generation) == 0) return false;
  const Generation before{raw(generation) - 1};
  return accounts_.contains(before) &&
         2 * rank_reached_by(witnesses_.size() / 2 + 1, before) < manifest_.geometry().generation_blocks;
}

// Peers that the rest have banned still pass packets among themselves, but soon fall behind.
void Placement::choose_witnesses() {
  std::vector<std::pair<std::uint64_t, PeerId>> holdings;
  for (const auto& [peer, record] : records_) {
    if (record.is_fetcher) holdings.emplace_back(takers_.at(peer).view.blocks_held(), peer);
  }
  std::ranges::sort(holdings, std::greater{});
  witnesses_.clear();
  for (const auto& [held, peer] : holdings) {
    if (held + kMaxWitnessLag >= holdings[holdings.size() / 2].first) witnesses_.insert(peer);
  }
}

void Placement::advance(Instant now) {
  if (now - witnesses_chosen_ >= kLately) {
    choose_witnesses();
    witnesses_chosen_ = now;
  }
  for (auto& [peer, record] : records_) record.placed_lately.forget_before(now - kLately);
  for (auto account = accounts_.begin(); account != accounts_.end();) {
    if (Account& due = account->second;
        due.review <= now && now < due.latest_review && awaits_its_turn(account->first))
      due.review = std::min(now + due.stall_timeout, due.latest_review);
    const bool is_due = account->second.review <= now;
    if (is_due) review(now, account->first, account->second);
    account = is_due && account->second.quota == 0 ? accounts_.erase(account) : std::next(account);
  }
}

Instant Placement::deadline() const {
  Instant earliest = kNever;
  for (const auto& [generation, account] : accounts_) earliest = std::min(earliest, account.review);
  return earliest;
}

std::size_t Placement::rank_reached_by(std::size_t neighbours, Generation generation) const {
  std::vector<std::size_t> ranks;
  ranks.reserve(witnesses_.size());
  for (const PeerId peer : witnesses_) ranks.push_back(takers_.at(peer).view.held_rank(generation));
  std::ranges::sort(ranks, std::greater{});
  return neighbours == 0 || neighbours > ranks.size() ? 0 : ranks[neighbours - 1];
}

// Source blocks are counted one by one. Of combinations, the second highest rank is all that is certain.
std::size_t Placement::unplaced_packets(Generation generation) const {
  const std::size_t blocks = manifest_.geometry().blocks_in(generation);
  BlockMask held_once;
  BlockMask placed = manifest_.zero_blocks(generation);
  for (const PeerId peer : witnesses_) {
    const BlockMask held = takers_.at(peer).view.held_sources(generation);
    placed |= reports_needed() == 1 ? held : held & held_once;
    held_once |= held;
  }
  return blocks - std::max(placed.count(), rank_reached_by(reports_needed(), generation));
}

}  // namespace freshet::swarm
