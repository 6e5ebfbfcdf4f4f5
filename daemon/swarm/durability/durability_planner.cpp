#include "daemon/swarm/durability/durability_planner.hpp"

#include <numeric>
#include <utility>

#include "daemon/swarm/send/encode_plans.hpp"

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

// A neighbour gets one packet of each of so many generations before a second of any. The first to join then
// has no more than its share when the others come.
constexpr std::size_t kGenerationsInTurn = 64;

// A keeper is no longer counted on after so long without a confirmation, or with one deposit unconfirmed.
// Both leave a busy disk time to sync.
constexpr Duration kMaxKeeperSilence = 4s;
constexpr Duration kMaxPending = 30s;
constexpr Duration kMaxTail = 1s;                // Once most neighbours have confirmed all.
constexpr Duration kTimeBetweenChances = 500ms;  // For such a keeper to confirm one after all.
// So long one neighbour may have nothing to take while others lag, before all may take more.
constexpr Duration kMaxIdleness = 600ms;

}  // namespace

DurabilityPlanner::DurabilityPlanner(const manifest::Manifest& manifest, State& state, Sender& sender)
    : geometry_(manifest.geometry()),
      state_(state),
      sender_(sender),
      next_point_(state.rng.next()),
      losses_(state.config.losses_to_survive.value()),
      assured_(geometry_.generations()),
      short_(geometry_.generations()) {
  for (std::uint32_t index = 0; index < geometry_.generations(); ++index) {
    const Generation generation{index};
    needed_.push_back(static_cast<std::uint16_t>(geometry_.blocks_in(generation) -
                                                 manifest.zero_blocks(generation).count()));
    total_needed_ += needed_.back();
  }
}

void DurabilityPlanner::add_keeper(PeerId peer) {
  const NodeId& node = state_.neighbours.at(peer).node;
  const std::uint32_t generations = geometry_.generations();
  keepers_.emplace(peer, Keeper{node, Counts(generations), Counts(generations), GenerationSet(generations),
                                GenerationSet(generations)});
  reconsider_everything();
}

void DurabilityPlanner::remove_keeper(PeerId peer) {
  const Keeper& keeper = keepers_.at(peer);
  if (keeper.whole.size() == geometry_.generations() && left_whole_.size() <= losses_)
    left_whole_.insert(keeper.node);
  keepers_.erase(peer);
  reconsider_everything();
}

void DurabilityPlanner::reconsider_everything() {
  machines_.clear();
  for (auto& [peer, keeper] : keepers_) {
    machines_[keeper.node].push_back(&keeper);
    keeper.candidates.insert_range(0, geometry_.generations());
  }
  for (std::uint32_t index = 0; index < geometry_.generations(); ++index) recount(Generation{index});
  extra_level_ = 0;
  raise_level_at_ = kNever;
}

std::size_t DurabilityPlanner::rank_after_losses(Generation generation, Counts Keeper::* held) const {
  if (machines_.size() <= losses_) return 0;
  std::vector<std::size_t> ranks;
  for (const auto& [node, processes] : machines_) {
    std::size_t& rank = ranks.emplace_back();
    for (const Keeper* keeper : processes)
      rank = std::max<std::size_t>(rank, (keeper->*held)[raw(generation)]);
  }
  const auto survivors_end = ranks.end() - static_cast<std::ptrdiff_t>(losses_);
  std::ranges::nth_element(ranks, survivors_end);
  return std::min<std::size_t>(needed_[raw(generation)], std::reduce(ranks.begin(), survivors_end));
}

void DurabilityPlanner::recount(Generation generation) {
  std::uint16_t& assured = assured_[raw(generation)];
  total_assured_ -= assured;
  assured = static_cast<std::uint16_t>(rank_after_losses(generation, &Keeper::confirmed));
  total_assured_ += assured;
  if (rank_after_losses(generation, &Keeper::promised) == needed_[raw(generation)]) {
    short_.erase(generation);
  } else if (!short_.contains(generation)) {
    short_.insert(generation);
    for (auto& [peer, keeper] : keepers_) keeper.candidates.insert(generation);
  }
}

// What one neighbour may have. Whatever the K fullest hold is wasted, so this starts at an equal share.
std::size_t DurabilityPlanner::level(Generation generation) const {
  const std::size_t survivors = std::max(machines_.size(), losses_ + 1) - losses_;
  const std::size_t needed = needed_[raw(generation)];
  return std::min(needed, ceil_div(needed, survivors) + extra_level_);
}

std::optional<Generation> DurabilityPlanner::choose(PeerId peer) {
  Keeper& keeper = keepers_.at(peer);
  if (keeper.pending.size() >= kMaxOpenRequests || keeper.next_chance > state_.now) return std::nullopt;
  const Neighbour& neighbour = state_.neighbours.at(peer);
  std::optional<Generation> best;
  std::size_t compared = 0;
  for (auto g = keeper.candidates.first();
       g && raw(*g) < neighbour.state.ready_generations && compared < kGenerationsInTurn;
       g = keeper.candidates.after(*g)) {
    const Holding holding = neighbour.holdings.of(*g);
    if (!short_.contains(*g) || keeper.promised[raw(*g)] >= level(*g) || holding.sources_only ||
        holding.rank == geometry_.blocks_in(*g) || !state_.inventory.stock(*g).whole) {
      keeper.candidates.erase(*g);
      continue;
    }
    ++compared;
    if (!best || keeper.promised[raw(*g)] < keeper.promised[raw(*best)]) best = g;
  }
  if (keeper.candidates.size() == 0 && short_.size() > 0 && extra_level_ < geometry_.generation_blocks)
    raise_level_at_ = std::min(raise_level_at_, state_.now + kMaxIdleness);
  return best;
}

// The neighbour that has had the fewest goes first, so that all stay level.
void DurabilityPlanner::make_offers() {
  advance();
  std::vector<PeerId> takers;
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (neighbour.takes_offers()) takers.push_back(peer);
  }
  while (!takers.empty()) {
    const auto next =
        std::ranges::min_element(takers, {}, [this](PeerId peer) { return keepers_.at(peer).offers_made; });
    if (const std::optional<Generation> generation =
            sender_.may_offer(*next) ? choose(*next) : std::nullopt) {
      offer(*next, *generation);
    } else {
      takers.erase(next);
    }
  }
}

void DurabilityPlanner::offer(PeerId peer, Generation generation) {
  const Stock stock = state_.inventory.stock(generation);
  const Scalar point = Scalar::from_u64(next_point_++);
  Coefficients vector(geometry_.blocks_in(generation));
  Scalar power = Scalar::from_u64(1);
  for_each_block(stock.mixable,
                 [&](std::size_t block) { vector[block] = std::exchange(power, power * point); });
  Keeper& keeper = keepers_.at(peer);
  keeper.pending[sender_.offer(peer, vector, plan_combination(generation, stock, vector))] = {generation,
                                                                                              state_.now};
  ++keeper.offers_made;
  ++keeper.promised[raw(generation)];
  if (keeper.next_chance) give_up_on(keeper);
  recount(generation);
}

void DurabilityPlanner::on_declined(PeerId peer, OfferId offer) {
  Keeper& keeper = keepers_.at(peer);
  keeper.overdue.erase(offer);
  const auto cancelled = keeper.pending.extract(offer);
  if (cancelled.empty()) return;
  const Generation generation = cancelled.mapped().generation;
  --keeper.promised[raw(generation)];
  keeper.next_chance = state_.now + kTimeBetweenChances;
  recount(generation);
}

// Of a payload that has not even been accepted, a confirmation is a lie, and counts for nothing.
void DurabilityPlanner::on_report(PeerId peer, const Update& update) {
  Keeper& keeper = keepers_.at(peer);
  for (const Holding& holding : update.holdings) keeper.candidates.insert(holding.generation);
  for (const OfferId offer : update.stored_offers) {
    if (!sender_.is_unanswered(peer, offer)) confirm_deposit(keeper, offer);
  }
  for (const Run& run : update.stored_runs) {
    const std::uint64_t end = std::uint64_t{raw(run.first)} + run.count;
    validate(end <= geometry_.generations(), "a confirmation is of a generation past the end");
    for (std::uint32_t index = raw(run.first); index < end; ++index) confirm_whole(keeper, Generation{index});
  }
  if (!update.stored_offers.empty() || !update.stored_runs.empty()) keeper.last_confirmation = state_.now;
}

void DurabilityPlanner::confirm_deposit(Keeper& keeper, OfferId offer) {
  auto confirmed = keeper.pending.extract(offer);
  if (confirmed.empty()) {
    confirmed = keeper.overdue.extract(offer);
    if (confirmed.empty()) return;
    ++keeper.promised[raw(confirmed.mapped().generation)];
  }
  keeper.next_chance.reset();
  ++keeper.confirmed[raw(confirmed.mapped().generation)];
  recount(confirmed.mapped().generation);
}

void DurabilityPlanner::confirm_whole(Keeper& keeper, Generation generation) {
  validate(!keeper.whole.contains(generation), "a generation was confirmed twice");
  keeper.whole.insert(generation);
  keeper.next_chance.reset();
  keeper.confirmed[raw(generation)] = keeper.promised[raw(generation)] = needed_[raw(generation)];
  for (auto* deposits : {&keeper.pending, &keeper.overdue}) {
    std::erase_if(*deposits, [&](const auto& entry) { return entry.second.generation == generation; });
  }
  recount(generation);
}

Instant DurabilityPlanner::overdue_at(const Keeper& keeper) const {
  if (keeper.pending.empty()) return kNever;
  const Instant oldest = keeper.pending.begin()->second.offered;
  const auto is_done = [](const auto& other) { return other.second.pending.empty(); };
  if (short_.size() == 0 &&
      2 * static_cast<std::size_t>(std::ranges::count_if(keepers_, is_done)) > keepers_.size())
    return oldest + kMaxTail;
  return std::min(std::max(oldest, keeper.last_confirmation) + kMaxKeeperSilence, oldest + kMaxPending);
}

void DurabilityPlanner::give_up_on(Keeper& keeper) {
  keeper.next_chance = state_.now + kTimeBetweenChances;
  for (const auto& [offer, deposit] : std::exchange(keeper.pending, {})) {
    keeper.overdue[offer] = deposit;
    if (keeper.overdue.size() > kMaxOpenRequests) keeper.overdue.erase(keeper.overdue.begin());
    --keeper.promised[raw(deposit.generation)];
    keeper.candidates.insert(deposit.generation);
    recount(deposit.generation);
  }
}

void DurabilityPlanner::advance() {
  for (auto& [peer, keeper] : keepers_) {
    if (state_.now >= overdue_at(keeper)) give_up_on(keeper);
  }
  if (state_.now < raise_level_at_) return;
  raise_level_at_ = kNever;
  extra_level_ += 1 + extra_level_ / 2;
  for (auto& [peer, keeper] : keepers_) keeper.candidates.insert_range(0, geometry_.generations());
}

Instant DurabilityPlanner::deadline() const {
  Instant earliest = raise_level_at_;
  for (const auto& [peer, keeper] : keepers_) {
    // Another's change may have made it overdue since the last advance.
    earliest = std::min(earliest, std::max(overdue_at(keeper), state_.now + 1ms));
    if (keeper.next_chance > state_.now) earliest = std::min(earliest, *keeper.next_chance);
  }
  return earliest;
}

// Packets are of no use without the manifest. A fetcher that has finished and gone is no source for the
// others, so it counts only when none of them lacks anything.
Safety DurabilityPlanner::safety() const {
  std::set<NodeId> with_manifest;
  std::set<NodeId> whole = left_whole_;
  bool all_are_whole = true;
  for (const auto& [peer, keeper] : keepers_) {
    const std::uint32_t generations = geometry_.generations();
    if (generations == 0 || state_.neighbours.at(peer).state.ready_generations == generations)
      with_manifest.insert(keeper.node);
    all_are_whole &= keeper.whole.size() == generations;
    whole.insert(keeper.node);
  }
  const bool is_safe = (total_assured_ == total_needed_ && with_manifest.size() > losses_) ||
                       (all_are_whole && whole.size() > losses_);
  return {is_safe, is_safe ? total_needed_ : total_assured_, total_needed_, machines_.size()};
}

}  // namespace freshet::swarm
