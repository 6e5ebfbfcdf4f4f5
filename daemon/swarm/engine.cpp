#include "daemon/swarm/engine.hpp"

#include <ranges>
#include <utility>

namespace freshet::swarm {
namespace {

// For news that only a progress bar waits for.
constexpr Duration kMaxAnnouncementDelay = std::chrono::milliseconds(400);
// A run that comes in pays for one that goes out, but most neighbours that are told of it have no room.
constexpr std::size_t kNeighboursPrompted = 3;

}  // namespace

Engine::Engine(const manifest::Manifest& manifest, const Config& config, const Rng& rng,
               const Counters& so_far)
    : state_{config, manifest.geometry(), Inventory(manifest, config), rng, so_far},
      confirmations_(state_.geometry.generations()) {
  if (config.losses_to_survive) {
    durability_.emplace(manifest, state_, sender_);
  } else if (config.holds_everything) {
    seeder_.emplace(state_, sender_);
  }
}

void Engine::on_ready(std::uint32_t generations, const manifest::BlockSet& found) {
  const std::uint32_t first = state_.inventory.ready();
  for (const Generation generation : state_.inventory.extend(generations, found))
    state_.gains.push_back({generation});
  for (const auto& [peer, neighbour] : state_.neighbours) receiver_.picker().reconsider(peer, first, first);
  has_started_ = true;
}

void Engine::on_dropped(Generation generation) {
  state_.inventory.withdraw(generation, first_blocks(state_.geometry.blocks_in(generation)));
  state_.gains.push_back({generation});
}

void Engine::add_peer(Instant now, PeerId peer, const NodeId& node, ZoneId zone, bool shares_host,
                      const Endpoint& address) {
  state_.now = now;
  Neighbour& neighbour = state_.neighbours.add(
      peer, {node, address, zone, PeerHoldings(state_.geometry), Outbox(state_.geometry.generations())});
  neighbour.last_news = now;
  neighbour.shares_host = shares_host;
  if (announces()) show_holdings(neighbour);
  receiver_.add_peer(peer);
  sender_.add_peer(peer);
  relay_.add_peer(peer);
  if (seeder_) seeder_->add_peer(peer);
  if (durability_) durability_->add_keeper(peer);
}

void Engine::show_holdings(Neighbour& neighbour) const {
  if (!std::exchange(neighbour.is_shown, true)) neighbour.outbox.announce_all(state_.inventory);
}

void Engine::remove_peer(Instant now, PeerId peer) {
  state_.now = now;
  if (!has_peer(peer)) return;
  receiver_.remove_peer(peer);
  sender_.remove_peer(peer);
  relay_.remove_peer(peer);
  if (seeder_) seeder_->remove_peer(peer);
  if (durability_ && !state_.neighbours.at(peer).is_selective) durability_->remove_keeper(peer);
  confirmations_.remove_peer(peer);
  state_.neighbours.erase(peer);
  std::erase_if(state_.actions, [peer](const Action& action) {
    const auto* message = std::get_if<Send>(&action);
    return message != nullptr && message->peer == peer;
  });
}

void Engine::ban(const NodeId& node, const Endpoint& address) {
  std::vector<PeerId> connections;
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (neighbour.node == node) connections.push_back(peer);
  }
  for (const PeerId peer : connections) remove_peer(state_.now, peer);
  verifier_.reject_waiting(node);
  state_.actions.emplace_back(Ban{node, address, "sent a polluted packet"});
}

void Engine::on_state(PeerId peer, const PeerState& state) {
  validate(state.ready_generations <= state_.geometry.generations(),
           "more generations are ready than there are");
  Neighbour& neighbour = state_.neighbours.at(peer);
  if (neighbour.state == PeerState{}) neighbour.came_whole = state.is_complete;
  neighbour.state = state;
  // Or two seeds would each leave, counting on the other.
  if (state.wants_confirmations && !durability_ && !state_.config.is_selective) confirmations_.on_asked(peer);
  if (!state.is_selective || std::exchange(neighbour.is_selective, true)) return;
  // It alone knows what it wants, so even a seed lets it ask.
  show_holdings(neighbour);
  if (durability_) durability_->remove_keeper(peer);
}

void Engine::on_update(Instant now, PeerId peer, Update update) {
  state_.now = now;
  if (!has_peer(peer)) return;
  Neighbour& neighbour = state_.neighbours.at(peer);
  if (update.state) on_state(peer, *update.state);
  if (!update.holdings.empty() || !update.whole_runs.empty()) neighbour.last_news = now;
  for (const RequestId request : update.rejects) receiver_.on_reject(peer, request);
  for (const Run& run : update.whole_runs) {
    neighbour.holdings.apply(run);
    receiver_.picker().reconsider(peer, raw(run.first), raw(run.first) + run.count);
  }
  for (const Holding& holding : update.holdings) {
    neighbour.holdings.apply(holding);
    receiver_.picker().reconsider(peer, raw(holding.generation), raw(holding.generation) + 1);
    relay_.reconsider(peer, holding.generation);
  }
  const bool is_keeper = durability_ && !neighbour.is_selective;
  for (const Sender::Answer& answer : sender_.on_update(peer, update, neighbour.is_shown)) {
    relay_.on_answer(peer, answer, usual_latency());
    if (is_keeper && !answer.is_accepted) durability_->on_declined(peer, answer.offer);
  }
  for (Offer& offer : update.offers) receiver_.on_offer(peer, std::move(offer));
  if (seeder_) seeder_->on_credits(peer, update.credits);
  if (is_keeper) durability_->on_report(peer, update);
}

void Engine::on_record_start(PeerId peer, RequestId request, std::size_t payload_bytes) {
  validate(has_peer(peer), "a payload came that was not asked for");
  receiver_.on_record_start(peer, request, payload_bytes);
}

std::optional<BlockIndex> Engine::awaited_block(PeerId peer, RequestId request) const {
  return has_peer(peer) ? receiver_.awaited_block(peer, request) : std::nullopt;
}

void Engine::on_payload(Instant now, PeerId peer, RequestId request, PayloadRef payload,
                        std::optional<bool> digest_matched) {
  state_.now = now;
  if (has_peer(peer)) receiver_.on_payload(peer, request, std::move(payload), digest_matched);
}

void Engine::on_group_block(Instant now, BlockIndex block, PayloadRef payload) {
  state_.now = now;
  if (!lacks(block)) return;
  receiver_.picker().zones().on_payload();
  receiver_.release_request_for(block);
  verifier_.on_group_block(block, std::move(payload));
}

bool Engine::lacks(BlockIndex block) const {
  const Generation generation = state_.geometry.generation_of(block);
  if (raw(generation) >= inventory().ready()) return true;
  const std::optional<Holding> holding = inventory().describe(generation);
  return holding && !holding->sources[raw(block) % state_.geometry.generation_blocks];
}

BlockMask Engine::lacked_by(PeerId peer, Generation generation) const {
  const Neighbour* neighbour = state_.neighbours.find(peer);
  if (neighbour == nullptr || neighbour->state.is_complete) return {};
  return first_blocks(state_.geometry.blocks_in(generation)) & ~neighbour->holdings.of(generation).sources;
}

void Engine::on_transmitted(Instant now, PeerId peer, RequestId request) {
  state_.now = now;
  if (has_peer(peer)) sender_.on_sent(peer, request);
}

void Engine::on_unreadable(Instant now, PeerId peer, RequestId request, Generation generation,
                           const BlockMask& changed) {
  state_.now = now;
  state_.inventory.withdraw(generation, changed);
  if (has_peer(peer)) sender_.on_unreadable(peer, request);
  for (auto& [other, neighbour] : state_.neighbours) {
    if (neighbour.is_shown) neighbour.outbox.announce(generation, now);
  }
}

void Engine::on_stored(Instant now, PacketId packet, bool digest_matched) {
  state_.now = now;
  verifier_.on_stored(packet, digest_matched);
}

void Engine::on_checked(Instant now, std::span<const Checked> results) {
  state_.now = now;
  const Verifier::Findings findings = verifier_.on_checked(results);
  for (const auto& [seed, offer] : findings.deposits) confirmations_.on_deposit_stored(seed, offer);
  for (const auto& [node, address] : findings.polluters) ban(node, address);
}

void Engine::on_decoded(Instant now, Generation generation, bool digests_matched) {
  state_.now = now;
  verifier_.on_decoded(generation, digests_matched);
}

void Engine::on_synced(Instant now) {
  state_.now = now;
  for (Send& message : confirmations_.on_synced(now)) state_.actions.emplace_back(std::move(message));
}

// A combination is offered instead, until its generation is whole.
bool Engine::can_ask_for(const Neighbour& neighbour, const Gain& gain, bool is_whole) const {
  if (neighbour.state.is_complete || neighbour.holdings.is_whole(gain.generation)) return false;
  if (!gain.block) return !gain.is_mixable || (is_whole && state_.config.coding == Coding::kDense);
  return !neighbour.holdings.of(gain.generation).sources[*gain.block] &&
         !receiver_.picker().zones().leaves_to_others(neighbour, gain.generation, *gain.block);
}

// A run from afar is announced at once, since the neighbours can get it nowhere else. Other news may wait
// for as long as two packets take, by when a request has often carried it. A group's blocks are seldom news.
void Engine::announce(const Gain& gain, std::vector<PeerId>& interested) {
  const bool is_whole = state_.inventory.whole().contains(gain.generation);
  if (is_whole) receiver_.picker().on_whole(gain.generation);
  const bool is_coded = !state_.inventory.stock(gain.generation).coded.empty();
  if (!announces() || (gain.is_mixable && !is_whole && !is_coded)) return;
  const Neighbour* from = state_.neighbours.find(gain.from);
  const bool is_import = gain.block && from != nullptr && receiver_.picker().is_distant(*from);
  const Duration soon = std::min(2 * usual_latency(), kMaxAnnouncementDelay);
  for (auto& [peer, neighbour] : state_.neighbours) {
    const bool can_use = can_ask_for(neighbour, gain, is_whole);
    Duration delay =
        (can_use || neighbour.state.is_origin) && !gain.is_from_group ? soon : kMaxAnnouncementDelay;
    if (can_use && is_import) delay = {};
    neighbour.outbox.announce(gain.generation, state_.now + delay);
    if (can_use && gain.block && !gain.is_from_group) interested.push_back(peer);
  }
}

// An uplink with room cannot wait for news to be carried. Nearby neighbours that ask for nothing are told at
// once, starting with those whose news is oldest.
void Engine::prompt_requests(std::vector<PeerId> interested) {
  if (interested.empty() || !sender_.has_room()) return;
  const auto outbox_of = [this](PeerId peer) -> Outbox& { return state_.neighbours.at(peer).outbox; };
  std::ranges::sort(interested, {}, [&](PeerId peer) { return std::pair(outbox_of(peer).deadline(), peer); });
  interested.erase(std::ranges::unique(interested).begin(), interested.end());
  std::erase_if(interested,
                [this](PeerId peer) { return !sender_.is_welcome(peer) || !receiver_.is_near(peer); });
  for (const PeerId peer : interested | std::views::take(kNeighboursPrompted)) outbox_of(peer).urgent();
}

void Engine::make_offers() {
  relay_.make_offers();
  if (durability_ && !are_offers_held_) durability_->make_offers();
  if (seeder_ && !are_offers_held_) seeder_->make_offers();
  if (!seeder_ || !announces()) return;
  for (auto& [peer, neighbour] : state_.neighbours) show_holdings(neighbour);
}

PeerState Engine::own_state() const {
  const Config& config = state_.config;
  const bool is_whole = state_.inventory.is_complete();
  return {.ready_generations = state_.inventory.ready(),
          .is_complete = config.holds_everything || (is_whole && has_started_ && !config.awaits_commit),
          .is_origin = config.holds_everything,
          .codes_only = config.coding == Coding::kDense,
          .imports = !is_whole && !config.is_selective && receiver_.picker().zones().imports(),
          .wants_confirmations = durability_.has_value(),
          .is_selective = config.is_selective};
}

std::vector<Action> Engine::poll(Instant now) {
  state_.now = now;
  receiver_.advance();
  verifier_.start_checks();
  std::vector<PeerId> interested;
  for (const Gain& gain : std::exchange(state_.gains, {})) {
    announce(gain, interested);
    relay_.on_gain(gain, has_peer(gain.from) && !receiver_.is_near(gain.from));
  }
  sender_.advance();
  prompt_requests(std::move(interested));
  make_offers();
  const PeerState own = own_state();
  for (auto& [peer, neighbour] : state_.neighbours) {
    while (std::optional<Update> update = neighbour.outbox.take(now, own, state_.inventory))
      state_.actions.emplace_back(Send{peer, std::move(*update)});
  }
  if (now >= confirmations_.sync_due(inventory().whole())) {
    confirmations_.on_sync_started(inventory().whole());
    state_.actions.emplace_back(Sync{});
  }
  if (has_started_ && inventory().is_complete() && !std::exchange(has_finished_, true))
    state_.actions.emplace_back(Finish{});
  return std::exchange(state_.actions, {});
}

Instant Engine::deadline() const {
  Instant earliest = std::min({receiver_.deadline(), verifier_.deadline(), sender_.deadline(),
                               relay_.deadline(), confirmations_.sync_due(inventory().whole())});
  if (seeder_ && !are_offers_held_) earliest = std::min(earliest, seeder_->deadline());
  if (durability_ && !are_offers_held_) earliest = std::min(earliest, durability_->deadline());
  for (const auto& [peer, neighbour] : state_.neighbours)
    earliest = std::min(earliest, neighbour.outbox.deadline());
  return earliest;
}

}  // namespace freshet::swarm
