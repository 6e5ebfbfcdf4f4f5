#include "daemon/swarm/part_requests.hpp"

#include <algorithm>
#include <utility>

namespace freshet::swarm {
namespace {

// Above the least, as many are asked for as came in one sample. Other messages then wait about that long.
constexpr std::uint32_t kMinPartsAhead = 6;
constexpr std::uint32_t kMaxPartsAhead = 32;
constexpr Duration kPartSampleTime = std::chrono::milliseconds(10);

constexpr Duration kTimeout = std::chrono::seconds(1);
// In the time that the first few parts took, which is two round trips. A dial takes four or five.
constexpr int kFirstPageWaitPerFirstFew = 4;
constexpr int kWaitPerFirstFew = 30;
constexpr Duration kMaxWait = std::chrono::milliseconds(1500);

}  // namespace

PartRequests::PartRequests(Rng rng)
    : share_of_wait_(kWholeWait - static_cast<int>(rng.below(kWholeWait * 3 / 4))),
      parts_ahead_(kMinPartsAhead) {}

void PartRequests::remove_peer(PeerId peer) {
  holders_.erase(peer);
  std::erase_if(pending_, [peer](const auto& entry) { return entry.second.peer == peer; });
}

bool PartRequests::is_wanted(PeerId peer, std::uint32_t part) {
  const auto holder = holders_.find(peer);
  validate(holder != holders_.end() && holder->second.asked.erase(part) == 1,
           "a part of the manifest came that was not asked for");
  return part >= first_missing_ && !received_early_.contains(part);
}

void PartRequests::on_authentic(std::uint32_t part) {
  pending_.erase(part);
  received_early_.insert(part);
  while (received_early_.erase(first_missing_) == 1) ++first_missing_;
}

// The least busy; one that never answers stays busy. Of equals the newest.
std::optional<PeerId> PartRequests::best_holder(std::uint32_t part, bool may_ask_seeds) const {
  std::optional<PeerId> best;
  const auto load = [this](const Holder& holder) {
    return holder.asked.size() + (holder.may_be_seed ? parts_ahead_ : 0);
  };
  for (const auto& [peer, holder] : holders_) {
    if (holder.parts <= part || holder.asked.contains(part) || (holder.is_spared() && !may_ask_seeds))
      continue;
    if (!best || load(holder) <= load(holders_.at(*best))) best = peer;
  }
  return best;
}

// No data flows without the first page of blocks. So it waits only for a second holder to be dialled.
bool PartRequests::has_waited_for(std::uint32_t part, Instant now) const {
  if (part != first_few_) return part < first_few_ || now >= seeds_spared_until_;
  const auto holds_it = [part](const auto& entry) { return entry.second.parts > part; };
  return now >= first_page_due_ || std::ranges::count_if(holders_, holds_it) > 1;
}

std::vector<PartRequests::Request> PartRequests::poll(Instant now, bool has_company, bool is_pressed) {
  started_ = std::min(started_, now);
  if (const Duration time = now - sample_start_; time >= kPartSampleTime) {
    const std::uint32_t parts = first_missing_ - std::exchange(missing_before_, first_missing_);
    parts_ahead_ = std::clamp(static_cast<std::uint32_t>(parts * kPartSampleTime / time), kMinPartsAhead,
                              kMaxPartsAhead);
    sample_start_ = now;
  }
  const bool has_first_few = first_missing_ >= first_few_;
  if (has_first_few) {
    first_few_held_ = std::min(first_few_held_, now);
    // How long the first few took says how slow the seed's link is, and how crowded.
    const Duration taken = first_few_held_ - started_;
    const Duration longest = is_pressed ? std::min(kMaxWait, kWaitPerFirstFew * taken) : kMaxWait;
    seeds_spared_until_ = first_few_held_ + longest * share_of_wait_ / kWholeWait;
    first_page_due_ = std::min(seeds_spared_until_, first_few_held_ + kFirstPageWaitPerFirstFew * taken);
  }
  const std::uint32_t end =
      std::min({total_, has_first_few ? total_ : first_few_ + 1, first_missing_ + parts_ahead_});
  std::vector<Request> requests;
  for (std::uint32_t part = first_missing_; part < end; ++part) {
    const auto pending = pending_.find(part);
    if (received_early_.contains(part) || (pending != pending_.end() && now < pending->second.overdue))
      continue;
    const std::optional<PeerId> holder = best_holder(part, !has_company || has_waited_for(part, now));
    if (!holder) continue;
    holders_.at(*holder).asked.insert(part);
    pending_[part] = {*holder, now + kTimeout};
    requests.push_back({*holder, part});
  }
  return requests;
}

Instant PartRequests::deadline(Instant now) const {
  Instant earliest = kNever;
  const auto include = [&](Instant due) {
    if (due > now) earliest = std::min(earliest, due);
  };
  if (first_missing_ == first_few_) include(first_page_due_);
  include(seeds_spared_until_);
  for (const auto& [part, pending] : pending_) include(pending.overdue);
  return earliest;
}

}  // namespace freshet::swarm
