#include "daemon/swarm/seed/super_seeder.hpp"

#include <utility>

#include "daemon/swarm/send/encode_plans.hpp"

namespace freshet::swarm {
namespace {

// A peer that can reach only the seed still gets a packet this often, so that its fetch does not time out.
constexpr Duration kMaxNeglect = std::chrono::seconds(10);

// Offers and credits are counted in runs. A record covers about so many offers: several for each of a usual
// number of neighbours.
constexpr double kOffersRemembered = 64;
// A block that starts in the seed's own zone need not enter it over the trunk.
constexpr double kOwnZonePreference = 4;
// What a new neighbour is taken to have uploaded: as much as passing one block on to a usual number of
// others. A host's further IDs get a small part of that.
constexpr double kFirstCredit = 8;
// The graph of credits covers so many offers, and is read so often.
constexpr std::uint64_t kOffersInGraph = 128;
constexpr std::uint64_t kOffersPerReading = 16;
// What a witness is believed to receive for each offer that we make to anybody. It allows for a second seed.
constexpr double kCreditPerOffer = 2;
// Loads differ less than this by chance.
constexpr double kFarWorse = 4;
// The next generation is drawn from so many, so that two seeds seldom work on the same.
constexpr std::size_t kGenerationsDrawnFrom = 8;

}  // namespace

SuperSeeder::SuperSeeder(State& state, Sender& sender)
    : state_(state), sender_(sender), pending_(state.geometry.generations()) {
  start_pass(Pass::kFirst);
}

void SuperSeeder::start_pass(Pass pass) {
  pass_ = pass;
  if (pass == Pass::kFirst) offered_twice_.clear();
  pending_.insert_range(0, state_.geometry.generations());
  batch_.reset();
  is_done_ = false;
}

void SuperSeeder::add_peer(PeerId peer) {
  records_.add(peer, {.last_offer = state_.neighbours.at(peer).shares_host ? state_.now : Instant{}});
}

// Those who come after everybody has left are a new swarm.
void SuperSeeder::remove_peer(PeerId peer) {
  records_.erase(peer);
  credits_.remove_peer(peer);
  if (records_.empty()) start_pass(Pass::kFirst);
}

void SuperSeeder::on_credits(PeerId from, std::span<const protocol::Credit> credits) {
  if (is_done_) return;
  const NodeId& witness = state_.neighbours.at(from).node;
  double& may_credit = records_.at(from).may_credit;
  for (const auto& [tag, packets] : credits) {
    for (const auto& [peer, neighbour] : state_.neighbours) {
      if (protocol::tag_of(neighbour.node) == tag && neighbour.node != witness) {
        Record& record = records_.at(peer);
        const double believed = std::min({runs().in_runs(packets), kOffersRemembered, may_credit});
        may_credit -= believed;
        credits_.on_credit(from, peer, offers_made_);
        if (neighbour.is_isolated) continue;
        record.uploaded += believed;
        record.uncredited = 0;
      }
    }
  }
}

// We know only a sample of other zones, so the credits may not show how our own zone's uploads get there.
// They do get there if most hosts gain far more than we give to those who are seen to feed them.
// The first offers do not show that, since gains lag behind them.
bool SuperSeeder::zone_uploads_unseen() const {
  double offered_to_feeders = 0;
  std::vector<double> gains;
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (!neighbour.takes_offers() || neighbour.shares_host) continue;
    gains.push_back(records_.at(peer).gained);
    if (neighbour.is_isolated) continue;
    if (neighbour.zone == state_.config.zone) return false;
    offered_to_feeders += records_.at(peer).offered;
  }
  std::ranges::sort(gains, std::greater{});
  return static_cast<double>(offers_made_) < kOffersRemembered ||
         (!gains.empty() && gains[gains.size() / 2] > offered_to_feeders * 3 / 2);
}

void SuperSeeder::read_credits() {
  for (auto& [peer, record] : records_) {
    const std::uint64_t held = std::max(record.most_held, state_.neighbours.at(peer).holdings.blocks());
    record.gained += runs().in_runs(held - std::exchange(record.most_held, held));
  }
  credits_.mark_isolated(state_.neighbours, offers_made_ - std::min(offers_made_, kOffersInGraph));
  if (!zone_uploads_unseen()) return;
  for (auto& [peer, neighbour] : state_.neighbours) neighbour.is_isolated = false;
}

// Offers go to neighbours in proportion to what they upload, so that none has more to pass on than it can.
double SuperSeeder::load_of(PeerId peer, ZoneId downstream) const {
  const Record& record = records_.at(peer);
  const Neighbour& neighbour = state_.neighbours.at(peer);
  const ZoneId zone = neighbour.zone;
  // The square soon ends the offers to one that has stopped giving, or has been banned.
  const double debt = (record.offered + 0.1) * (1 + record.uncredited * record.uncredited);
  // A block that starts in any other zone would leave the seed's zone a second time, on its way round.
  if (zone != state_.config.zone && zone != downstream) return debt;
  if (state_.now - record.last_offer > kMaxNeglect) return 0;
  const double uploaded = neighbour.is_isolated ? 0 : record.uploaded;
  return debt / ((neighbour.shares_host ? kFirstCredit / kOffersRemembered : kFirstCredit) +
                 uploaded * (zone == state_.config.zone ? kOwnZonePreference : 1));
}

// The neighbours with room for an offer, the least loaded first.
std::vector<PeerId> SuperSeeder::list_takers() const {
  const ZoneId own = state_.config.zone;
  ZoneId downstream = own;
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (neighbour.takes_offers() &&
        protocol::upstream_distance(own, neighbour.zone) > protocol::upstream_distance(own, downstream))
      downstream = neighbour.zone;
  }
  std::vector<PeerId> takers;
  double least_load = std::numeric_limits<double>::infinity();
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (!neighbour.takes_offers() || neighbour.state.ready_generations == 0) continue;
    if (sender_.may_offer(peer, run_for(peer))) takers.push_back(peer);
    if (sender_.offer_flow().is_timely(peer)) least_load = std::min(least_load, load_of(peer, downstream));
  }
  // It is worth waiting for a far better taker, unless the uplink would run dry.
  if (!sender_.offer_flow().has_room(1))
    std::erase_if(takers, [&](PeerId peer) { return load_of(peer, downstream) > kFarWorse * least_load; });
  std::ranges::stable_sort(takers, {}, [&](PeerId peer) { return load_of(peer, downstream); });
  return takers;
}

std::optional<Generation> SuperSeeder::next_generation(std::uint32_t end) {
  std::vector<Generation> first;
  for (auto g = pending_.nearest(stripes_.next_start(runs()), end);
       g && raw(*g) < end && first.size() < kGenerationsDrawnFrom; g = pending_.after(*g))
    first.push_back(*g);
  if (first.empty()) return std::nullopt;
  // Later passes keep the order, which gives the newest blocks time to spread.
  return pass_ == Pass::kFirst ? first[state_.rng.below(first.size())] : first.front();
}

void SuperSeeder::drop_what_has_spread(Batch& batch) const {
  std::array<BlockMask, 2> held_by_over;
  std::array<std::size_t, 2> top_ranks{};
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (neighbour.state.is_origin) continue;  // It may only pose as one.
    const Holding holding = neighbour.holdings.of(batch.generation);
    held_by_over[1] |= held_by_over[0] & holding.sources;
    held_by_over[0] |= holding.sources;
    top_ranks[1] = std::max(top_ranks[1], std::min<std::size_t>(top_ranks[0], holding.rank));
    top_ranks[0] = std::max<std::size_t>(top_ranks[0], holding.rank);
  }
  const Stock stock = state_.inventory.stock(batch.generation);
  const std::size_t most_holders = pass_ == Pass::kHeldOnce ? 1 : 0;
  batch.blocks &= stock.sendable & ~held_by_over.at(most_holders);
  if (const auto twice = offered_twice_.find(batch.generation); twice != offered_twice_.end())
    batch.blocks &= ~twice->second;
  batch.packets = std::min({batch.packets, batch.blocks.count(),
                            state_.geometry.blocks_in(batch.generation) - top_ranks.at(most_holders)});
  if (state_.config.coding == Coding::kDense && !stock.whole) batch.packets = 0;
}

bool SuperSeeder::lacks_some(PeerId peer, const Batch& batch) const {
  const Neighbour& neighbour = state_.neighbours.at(peer);
  const Holding holding = neighbour.holdings.of(batch.generation);
  return batch.packets > 0 && neighbour.wants(batch.generation) && (batch.blocks & ~holding.sources).any() &&
         holding.rank < state_.geometry.blocks_in(batch.generation);
}

void SuperSeeder::offer(PeerId peer, Batch& batch) {
  const Generation generation = batch.generation;
  --batch.packets;
  if (state_.config.coding == Coding::kDense) {
    const auto seed = state_.rng.next<VectorSeed>();
    sender_.offer(peer, seed,
                  plan_combination(generation, state_.inventory.stock(generation),
                                   expand_vector_seed(seed, state_.geometry.blocks_in(generation))));
  } else {
    const BlockMask useful = batch.blocks & ~state_.neighbours.at(peer).holdings.of(generation).sources;
    std::size_t& block = batch.next_block;
    while (!useful[block]) block = (block + 1) % state_.geometry.blocks_in(generation);
    batch.blocks.reset(block);
    if (pass_ == Pass::kUnheld) offered_twice_[generation].set(block);
    sender_.offer(peer, SourceBlock{static_cast<std::uint32_t>(block)}, plan_source(generation, block));
  }
}

void SuperSeeder::offer_run(PeerId peer, Batch& batch) {
  std::size_t packets = 0;
  for (const std::size_t run = run_for(peer); packets < run && lacks_some(peer, batch); ++packets)
    offer(peer, batch);
  const double offered = runs().in_runs(packets);
  const double kept = 1 - offered / kOffersRemembered;
  for (auto& [other, record] : records_) {
    record.offered *= kept;
    record.uploaded *= kept;
    record.uncredited *= kept;
    record.gained *= kept;
    if (!state_.neighbours.at(other).shares_host)
      record.may_credit = std::min<double>(record.may_credit + kCreditPerOffer * offered, kOffersInGraph);
  }
  if (++offers_made_ % kOffersPerReading == 0) read_credits();
  Record& record = records_.at(peer);
  record.offered += offered;
  record.uncredited += offered;
  record.last_offer = state_.now;
}

std::size_t SuperSeeder::run_for(PeerId peer) const { return sender_.offer_flow().run_on(peer); }

void SuperSeeder::make_offers() {
  while (!is_done_ && sender_.offer_flow().has_room()) {
    if (!batch_ && pending_.size() == 0) {
      // Or second copies would take the uplink from blocks that the swarm does not have yet.
      if (pass_ == Pass::kFirst && sender_.offer_flow().is_busy_without()) return;
      if (pass_ != Pass::kHeldOnce) {
        // Neighbours' ranks do not show which combinations nobody holds.
        const bool names_blocks = state_.config.coding != Coding::kDense;
        start_pass(pass_ == Pass::kFirst && names_blocks ? Pass::kUnheld : Pass::kHeldOnce);
        continue;
      }
      // Or every neighbour would ask for the blocks that are still on their way to one.
      is_done_ = !sender_.offer_flow().is_busy_without();
      return;
    }
    const std::vector<PeerId> takers = list_takers();
    if (takers.empty()) return;
    std::uint32_t end = 0;
    for (const PeerId peer : takers) end = std::max(end, state_.neighbours.at(peer).state.ready_generations);
    if (!batch_) {
      const std::optional<Generation> next = next_generation(std::min(end, state_.inventory.ready()));
      if (!next) return;
      pending_.erase(*next);
      const std::size_t run = runs().length();
      batch_ = {*next, ~BlockMask{}, kMaxGenerationBlocks,
                state_.rng.below(state_.geometry.blocks_in(*next)) / run * run};
    }
    if (raw(batch_->generation) >= end) {
      // Its takers have gone or stalled, and others may be ready for an earlier one.
      pending_.insert(std::exchange(batch_, std::nullopt)->generation);
      continue;
    }
    drop_what_has_spread(*batch_);
    const auto taker =
        std::ranges::find_if(takers, [this](PeerId peer) { return lacks_some(peer, *batch_); });
    if (taker == takers.end()) {
      batch_.reset();
      continue;
    }
    offer_run(*taker, *batch_);
  }
}

}  // namespace freshet::swarm
