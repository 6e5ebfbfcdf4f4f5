#include "daemon/swarm/engine.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

// One useful combination in 2^28 is refused by chance, and its sender would then wait for ever.
constexpr Duration kStallTime = std::chrono::seconds(2);

constexpr std::size_t kUsualLag = 12;  // In packets.
constexpr std::size_t kMaxLag = 6;
constexpr Duration kLagInterval = std::chrono::milliseconds(250);

}  // namespace

Engine::Engine(const manifest::Manifest& manifest, const Config& config, const Rng& rng,
               const Counters& so_far)
    : geometry_(manifest.geometry()),
      holds_everything_(config.holds_everything),
      awaits_commit_(config.awaits_commit),
      wants_confirmations_(config.losses_to_survive.has_value()),
      rng_(rng),
      counters_(so_far),
      inventory_(manifest, config.holds_everything),
      intake_(geometry_, inventory_, config, counters_, *this, rng_),
      supply_(manifest, inventory_, config, rng_),
      throttle_(geometry_, config.up_limit),
      confirmations_(geometry_.generations()) {}

void Engine::on_ready(std::uint32_t generations, const manifest::BlockSet& found) {
  const std::uint32_t first = inventory_.ready();
  for (const Generation generation : inventory_.extend(generations, found)) {
    on_claim_changed(generation, false);
    on_stock_grown(generation);
  }
  supply_.on_generations_ready(first, inventory_.ready());
  started_ = true;
}

void Engine::add_peer(Instant now, PeerId peer, const NodeId& node) {
  now_ = now;
  neighbours_.add(peer, Neighbour{node, Outbox(now, inventory_)});
  intake_.add_peer(peer, node);
  supply_.add_peer(peer, node);
  if (wants_confirmations_) act(Send{peer, {.wants_confirmations = true}});
}

void Engine::remove_peer(Instant now, PeerId peer) {
  now_ = now;
  if (!has_peer(peer)) return;
  neighbours_.erase(peer);
  intake_.remove_peer(now, peer);
  supply_.remove_peer(peer);
  throttle_.remove_peer(peer);
  confirmations_.remove_peer(peer);
}

void Engine::ban(const NodeId& node) {
  std::vector<PeerId> connections;
  for (const auto& [peer, neighbour] : neighbours_) {
    if (neighbour.node == node) connections.push_back(peer);
  }
  for (const PeerId peer : connections) remove_peer(now_, peer);
  intake_.reject_waiting(node);
  act(Ban{node, "sent a polluted packet"});
}

void Engine::on_update(Instant now, PeerId peer, Update update) {
  now_ = now;
  if (!has_peer(peer)) return;
  for (const Answer& answer : update.answers) {
    if (std::optional<Transmit> transmit = supply_.on_answer(now, peer, answer)) {
      throttle_.push(now, std::move(*transmit));
    }
  }
  for (const OfferId offer : update.retractions) intake_.on_retraction(now, peer, offer);
  supply_.on_claims(now, peer, update);
  // Or two seeds would each leave, counting on the other.
  if (update.wants_confirmations && !wants_confirmations_) confirmations_.on_asked(peer);
  for (Offer& offer : update.offers) intake_.on_offer(now, peer, std::move(offer));
}

void Engine::on_record_start(PeerId peer, OfferId offer, std::size_t payload_bytes) {
  validate(has_peer(peer), "a payload came that was not accepted");
  intake_.on_record_start(peer, offer, payload_bytes);
}

std::optional<BlockIndex> Engine::awaited_block(PeerId peer, OfferId offer) const {
  return has_peer(peer) ? intake_.awaited_block(peer, offer) : std::nullopt;
}

void Engine::on_payload(Instant now, PeerId peer, OfferId offer, PayloadRef payload,
                        std::optional<bool> digest_matched) {
  now_ = now;
  if (has_peer(peer)) intake_.on_payload(now, peer, offer, std::move(payload), digest_matched);
}

void Engine::on_transmitted(Instant now, PeerId peer, OfferId offer) {
  if (!has_peer(peer)) return;
  ++counters_.packets_sent;
  supply_.on_sent(now, peer, offer);
}

void Engine::on_unreadable(Instant now, PeerId peer, OfferId offer, Generation generation,
                           const BlockMask& changed) {
  now_ = now;
  inventory_.withdraw(generation, changed);
  if (has_peer(peer)) retract(peer, offer);
}

void Engine::retract(PeerId peer, OfferId offer) {
  supply_.on_retracted(peer, offer);
  neighbours_.at(peer).outbox.retract(now_, offer);
}

void Engine::on_stored(Instant now, PacketId packet, bool digest_matched) {
  now_ = now;
  intake_.on_stored(now, packet, digest_matched);
}

void Engine::on_checked(Instant now, std::span<const Checked> results) {
  now_ = now;
  intake_.on_checked(now, results);
  for (const NodeId& node : std::exchange(polluters_, {})) ban(node);
}

void Engine::on_decoded(Instant now, Generation generation, bool digests_matched) {
  now_ = now;
  intake_.on_decoded(generation, digests_matched);
}

void Engine::on_synced(Instant now) {
  now_ = now;
  for (Send& message : confirmations_.on_synced(now)) act(std::move(message));
}

void Engine::on_claim_changed(Generation generation, bool reopened) {
  for (auto& [peer, neighbour] : neighbours_) neighbour.outbox.note_claim(now_, generation, reopened);
}

void Engine::on_good_packet_from(PeerId peer) {
  supply_.on_helpful(peer);
  neighbours_.at(peer).last_gave = now_;
}

std::vector<std::uint32_t> Engine::take_thanks(Neighbour& seed) {
  std::vector<std::uint32_t> tags;
  for (const auto& [peer, giver] : neighbours_) {
    if (&giver != &seed && giver.last_gave > seed.thanked_until && tags.size() < kMaxThanks)
      tags.push_back(tag_of(giver.node));
  }
  seed.thanked_until = now_;
  return tags;
}

void Engine::measure_lag() {
  if (now_ - lag_measured_ < std::max(kLagInterval, 2 * usual_latency())) return;
  lag_measured_ = now_;
  const std::uint64_t usual = wants_nothing() ? 0 : supply_.usual_holding();
  const std::uint64_t gap = usual - std::min(usual, inventory_.blocks_held());
  // A late joiner starts far behind, and is doing well if it keeps pace.
  if (inventory_.blocks_held() < kUsualLag) starting_gap_ = gap;
  starting_gap_ = std::min(starting_gap_, gap);
  lag_ = std::min(kMaxLag, (gap - starting_gap_) / kUsualLag);
  intake_.set_lag(lag_);
}

void Engine::watch_for_stall() {
  if (wants_nothing() || !intake_.is_idle() || neighbours_.empty()) {
    stalled_at_ = kNever;
    return;
  }
  if (now_ >= stalled_at_) {
    for (auto& [peer, neighbour] : neighbours_) neighbour.outbox.reopen_all(now_);
    stalled_at_ = kNever;
  }
  stalled_at_ = std::min(stalled_at_, now_ + kStallTime);
}

void Engine::offer_and_transmit() {
  auto [due, overdue] = throttle_.release(now_);
  for (Transmit& transmit : due) act(std::move(transmit));
  for (const Transmit& transmit : overdue) retract(transmit.peer, transmit.offer);
  for (auto& [peer, offer, is_urgent] : supply_.make_offers(now_, throttle_.room(now_))) {
    neighbours_.at(peer).outbox.add(now_, std::move(offer), is_urgent);
  }
}

std::chrono::milliseconds Engine::upload_time() const {
  const Duration time = std::max(supply_.upload_time(), throttle_.packet_time());
  return std::min(std::chrono::floor<std::chrono::milliseconds>(time), kMaxUploadTime);
}

std::vector<Action> Engine::poll(Instant now) {
  now_ = now;
  measure_lag();
  intake_.advance(now);
  watch_for_stall();
  offer_and_transmit();
  for (auto& [peer, neighbour] : neighbours_) {
    neighbour.outbox.set_pace(usual_latency());
    while (std::optional<Update> update =
               neighbour.outbox.take(now, inventory_, geometry_, wants_nothing() && !awaits_commit_)) {
      if (supply_.is_complete(peer)) update->upload_time = upload_time();
      if (update->receipts > 0) update->thanks = take_thanks(neighbour);
      act(Send{peer, std::move(*update)});
    }
  }
  if (now >= confirmations_.sync_due(inventory_.whole())) {
    confirmations_.on_sync_started(inventory_.whole());
    act(Sync{});
  }
  if (started_ && inventory_.is_complete() && !std::exchange(finished_, true)) act(Finish{});
  return std::exchange(actions_, {});
}

Instant Engine::deadline() const {
  Instant earliest = std::min({intake_.deadline(now_), supply_.deadline(), throttle_.deadline(now_),
                               confirmations_.sync_due(inventory_.whole()), stalled_at_});
  for (const auto& [peer, neighbour] : neighbours_)
    earliest = std::min(earliest, neighbour.outbox.deadline());
  return earliest;
}

}  // namespace freshet::swarm
