#include "daemon/swarm/receive/packet_picker.hpp"

#include "daemon/swarm/receive/rendezvous.hpp"
namespace freshet::swarm {
namespace {

// Blocks are compared over this many generations: 32 MB by default. Fewer make peers collide more often, and
// more scatter the disk's writes.
constexpr std::size_t kGenerationsCompared = 16;
// Bounds the work of one pick, when most generations are waiting for their turn.
constexpr std::size_t kGenerationsScanned = 4 * kGenerationsCompared;

}  // namespace

void PacketPicker::reconsider(PeerId peer, std::uint32_t first, std::uint32_t end) {
  Source& source = sources_.at(peer);
  source.candidates.insert_range(first, end);
  source.retry_at = {};
}

void PacketPicker::on_whole(Generation generation) {
  imports_.erase(generation);
  deferrals_.erase(generation);
}

void PacketPicker::advance(Duration timeout) {
  timeout_ = timeout;
  if (!zones_.refresh()) return;
  for (auto& [peer, source] : sources_) source.retry_at = {};
}

// Leaving blocks to a rival that has them all would leave every other uplink idle. So it counts as quicker
// only if it would bring all that we lack within `latency`.
bool PacketPicker::is_quicker_than(PeerId rival, const Neighbour& neighbour, Duration latency) const {
  const Duration theirs = flow_.latency(rival);
  if (theirs == Duration{} || theirs * 3 / 2 >= latency) return false;
  if (!neighbour.state.is_complete) return true;
  const std::uint64_t lacking = state_.geometry.blocks() - state_.inventory.blocks_held();
  return lacking <= static_cast<std::uint64_t>(latency * static_cast<int>(flow_.window_of(rival)) / theirs);
}

PacketPicker::Query PacketPicker::ask(PeerId peer, bool may_spare) {
  Query query{state_.neighbours.at(peer), sources_.at(peer), flow_.latency(peer), may_spare};
  query.source.retry_at = state_.now + timeout_ / 4;  // A rival may be snubbed or leave meanwhile.
  query.source.has_spares = false;
  query.rivals.reserve(state_.neighbours.size());
  for (const auto& [other, neighbour] : state_.neighbours) {
    if (other == peer || neighbour.is_snubbed || is_distant(neighbour)) continue;
    query.rivals.push_back({&neighbour, is_quicker_than(other, neighbour, query.latency)});
    if (query.rivals.back().is_quicker && !neighbour.state.is_complete)
      query.quicker.push_back(neighbour.node);
  }
  return query;
}

PacketPicker::Option PacketPicker::useful(const Neighbour& from, Generation generation) const {
  const Inventory::Lack lack = state_.inventory.lack(generation);
  if (lack.rank == 0) return {};
  const bool is_whole = from.holdings.is_whole(generation);
  if (is_whole && from.state.codes_only && !lack.sources_only) return {{generation, 1}, true};
  // Until it is whole, a dense peer offers combinations.
  if (from.state.codes_only && !from.state.is_complete && !lack.sources_only) return {};
  return {{generation, from.holdings.of(generation).sources & lack.sources}};
}

bool PacketPicker::neighbour_has_over(std::uint64_t packets) {
  for (auto& [peer, source] : sources_) {
    std::uint64_t found = 0;
    for (auto g = source.candidates.first(); g && raw(*g) < state_.inventory.ready();
         g = source.candidates.after(*g)) {
      const Option option = useful(state_.neighbours.at(peer), *g);
      if (option.pick.blocks.none()) source.candidates.erase(*g);
      found += option.is_combination ? state_.inventory.lack(*g).rank : option.pick.blocks.count();
      if (found > packets) return true;
    }
  }
  return false;
}

// Keeps the option's cheapest blocks. False if none may be asked for yet.
bool PacketPicker::narrow(Query& query, Option& option) {
  const Generation generation = option.pick.generation;
  const std::size_t own_rank =
      option.is_combination ? state_.geometry.blocks_in(generation) - state_.inventory.lack(generation).rank
                            : 0;
  BlockMask quicker;
  BlockMask on_request;
  std::array<BlockMask, 3> held_by_over;  // [k]: more than k rivals hold the block.
  for (const auto& [rival, is_quicker] : query.rivals) {
    const Holding holding = rival->holdings.of(generation);
    const BlockMask held =
        option.is_combination ? BlockMask(holding.rank > own_rank ? 1 : 0) : holding.sources;
    if (is_quicker) quicker |= held;
    if (!option.is_combination && !rival->state.codes_only) on_request |= held;
    held_by_over[2] |= held_by_over[1] & held;
    held_by_over[1] |= held_by_over[0] & held;
    held_by_over[0] |= held;
  }
  if (zones_.is_remote(query.from)) return narrow_remote(query, held_by_over[0], on_request, option);

  BlockMask& blocks = option.pick.blocks;
  const auto avoid = [&blocks](const BlockMask& unwanted) {
    const bool can = (blocks & ~unwanted).any();
    if (can) blocks &= ~unwanted;
    return can;
  };
  const bool is_seed = query.from.state.is_origin;
  bool is_spare = !avoid(is_seed ? held_by_over[0] : quicker);
  option.cost[0] = is_spare ? 2 : 0;
  if (query.quicker.empty()) {
    while (option.cost[1] < held_by_over.size() && !avoid(held_by_over.at(option.cost[1]))) ++option.cost[1];
  } else {
    // The quicker peers may be behind the same slow link as we are, and each block should cross it only once.
    const Rendezvous order(state_.config.node, state_.geometry, generation);
    BlockMask theirs;
    for_each_block(blocks,
                   [&](std::size_t block) { theirs[block] = order.place(block, query.quicker, 1) > 0; });
    if (!avoid(theirs)) {
      ++option.cost[0];
      is_spare |= !is_seed && is_left_to_others(query, option.pick);
    }
  }
  if (is_seed) option.pick.purpose = is_spare ? Purpose::kSpare : Purpose::kImport;
  query.source.has_spares |= is_spare;
  return !is_spare || query.may_spare;
}

// A quicker peer may have no way to get its share, so it has only a while after the generation last grew.
bool PacketPicker::is_left_to_others(const Query& query, const Pick& pick) {
  Deferral& deferral = deferrals_[pick.generation];
  if ((pick.blocks & ~deferral.blocks).any()) deferral.since = state_.now;
  deferral.blocks |= pick.blocks;
  return state_.now < deferral.since + kLatenciesPerTimeout * query.latency;
}

// Of what no nearby peer holds, keeps the blocks whose turn has come.
bool PacketPicker::narrow_remote(Query& query, BlockMask nearby, const BlockMask& on_request,
                                 Option& option) {
  const BlockMask blocks = option.pick.blocks;
  Import& import = imports_[option.pick.generation];
  const auto has_come = [&](Instant due) {
    if (due > state_.now) query.source.retry_at = std::min(query.source.retry_at, due);
    return due <= state_.now;
  };
  // What nearby peers only offer cannot be asked for, so no timeout shows that it never comes.
  if ((nearby & ~on_request).any()) {
    import.is_open_to_all |= has_come(zones_.starves_at());
    if (import.is_open_to_all) nearby = on_request;
  }
  option.pick = {option.pick.generation, blocks & ~nearby, Purpose::kImport};
  if (!zones_.is_upstream(query.from)) {
    import.is_open_to_all |= has_come(zones_.starves_at());
    return import.is_open_to_all && option.pick.blocks.any();
  }
  // Late in the wait, news from nearby comes from others whose wait has just ended.
  const bool is_being_imported =
      (nearby & ~import.nearby).any() && state_.now < import.last_news + timeout_ * 3 / 4;
  if ((blocks & ~import.upstream).any() || is_being_imported) import.last_news = state_.now;
  import.upstream |= blocks;
  import.nearby |= nearby;
  const ZoneImports::Turns turns = zones_.turns(option.pick.generation, option.pick.blocks);
  const auto turn = static_cast<std::size_t>(
      std::ranges::find_if(turns, [](const BlockMask& mask) { return mask.any(); }) - turns.begin());
  if (turn == turns.size() ||
      (turn > import.turn && !has_come(import.last_news + static_cast<int>(turn) * timeout_)))
    return false;
  import.turn = std::max(import.turn, turn);
  option.pick.blocks = turns.at(turn);
  option.cost[0] = turn;
  return true;
}

std::optional<PacketPicker::Option> PacketPicker::cheapest_from(Query& query, Generation start) {
  GenerationSet& candidates = query.source.candidates;
  std::optional<Option> best;
  std::size_t tied_blocks = 0;
  std::size_t compared = 0;
  std::size_t scanned = 0;
  for (auto g = candidates.nearest(start, state_.inventory.ready());
       g && raw(*g) < state_.inventory.ready() && compared < kGenerationsCompared &&
       scanned < kGenerationsScanned;
       g = candidates.after(*g)) {
    Option option = useful(query.from, *g);
    if (option.pick.blocks.none()) {
      candidates.erase(*g);
      continue;
    }
    ++scanned;
    if (!narrow(query, option)) continue;
    ++compared;
    if (best && option.cost > best->cost) continue;
    if (!best || option.cost < best->cost) tied_blocks = 0;
    tied_blocks += option.pick.blocks.count();
    if (state_.rng.below(tied_blocks) < option.pick.blocks.count()) best = option;
    // Neither of these can collide with another peer's pick, and the oldest should finish first.
    if (option.is_combination || (zones_.is_remote(query.from) && option.cost[0] == 0)) break;
  }
  return best;
}

std::optional<PacketPicker::Pick> PacketPicker::pick(PeerId peer, bool may_spare, std::size_t run) {
  if (const Source& source = sources_.at(peer);
      state_.now < source.retry_at && !(may_spare && source.has_spares))
    return std::nullopt;
  Query query = ask(peer, may_spare);
  const Generation start = stripes_.next_start(flow_.runs());
  std::optional<Option> best = cheapest_from(query, start);
  if (!best && start != Generation{}) best = cheapest_from(query, {});
  if (!best) return std::nullopt;
  query.source.retry_at = {};
  best->pick.blocks = best->is_combination ? BlockMask{} : choose_run(best->pick.blocks, run);
  return best->pick;
}

BlockMask PacketPicker::choose_run(const BlockMask& blocks, std::size_t run) {
  const std::size_t first = state_.rng.below(ceil_div(blocks.count(), run)) * run;
  BlockMask chosen;
  std::size_t position = 0;
  for_each_block(blocks, [&](std::size_t block) {
    chosen[block] = position >= first && position < first + run;
    ++position;
  });
  return chosen;
}

std::optional<PacketPicker::Purpose> PacketPicker::judge_offer(PeerId peer, Generation generation,
                                                               bool may_spare) {
  const bool is_near = !is_distant(state_.neighbours.at(peer));
  if (is_near && (may_spare || !flow_.is_slow(peer))) return Purpose::kExchange;
  Query query = ask(peer, may_spare);
  query.source.retry_at = {};
  if (is_near) {
    // A slow uplink should send each dimension once, so one of the quicker peers takes it for all.
    const Rendezvous order(state_.config.node, state_.geometry, generation);
    return order.place(0, query.quicker, 1) == 0 ? std::optional(Purpose::kExchange) : std::nullopt;
  }
  Option option{{generation, 1}, true};
  const bool is_allowed = narrow(query, option);
  query.source.retry_at = {};
  return is_allowed ? std::optional(option.pick.purpose) : std::nullopt;
}

Instant PacketPicker::deadline() const {
  Instant earliest = zones_.deadline();
  for (const auto& [peer, source] : sources_) {
    if (source.retry_at > state_.now && source.candidates.size() > 0)
      earliest = std::min(earliest, source.retry_at);
  }
  return earliest;
}

}  // namespace freshet::swarm
