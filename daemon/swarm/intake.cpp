#include "daemon/swarm/intake.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

// Blocks that match their digests are the manifest's word, not a peer's. No PeerId is 0.
constexpr std::uint64_t kManifestAsSender = 0;

constexpr std::size_t kMinUnchecked = 16;
constexpr std::size_t kMaxUnchecked = 2048;

void validate_vector(const OfferedVector& vector, std::size_t blocks) {
  if (const auto* source = std::get_if<SourceBlock>(&vector)) {
    validate(source->within < blocks, "an offer is of a block past its generation");
  } else if (const auto* coefficients = std::get_if<Coefficients>(&vector)) {
    validate(coefficients->size() == blocks, "an offered vector has the wrong length");
    validate(std::ranges::all_of(*coefficients, &Scalar::is_canonical),
             "an offered coefficient is q or more");
    validate(!std::ranges::all_of(*coefficients, &Scalar::is_zero), "an offered vector is zero");
  }
}

}  // namespace

Intake::Intake(const manifest::Geometry& geometry, Inventory& inventory, const Config& config,
               Counters& counters, Listener& listener, Rng& rng)
    : geometry_(geometry),
      inventory_(inventory),
      config_(config),
      counters_(counters),
      listener_(listener),
      checks_(config.parallel_jobs, rng) {
  set_budget(config.intake_bytes);
}

void Intake::set_budget(std::size_t bytes) {
  max_unchecked_ = std::clamp(bytes / geometry_.coded_bytes(), kMinUnchecked, kMaxUnchecked);
  max_decodes_ =
      std::clamp<std::size_t>(max_unchecked_ / geometry_.generation_blocks, 1, 2 * config_.parallel_jobs);
  checks_.set_full_batch(max_unchecked_ / 2);
}

void Intake::add_peer(PeerId peer, const NodeId& node) { downlink_.add_giver(peer, node); }

void Intake::remove_peer(Instant now, PeerId peer) {
  for (const auto& promise : downlink_.givers().at(peer).promises.lapse(now, true)) cancel(promise);
  downlink_.remove_giver(peer);
}

void Intake::reject_waiting(const NodeId& node) {
  const auto doomed = [&](PacketId packet) {
    const Arrival& arrival = arrivals_.at(packet);
    return arrival.node == node && !arrival.digest_matched;
  };
  for (const PacketId packet : checks_.remove_if(doomed)) apply_verdict({packet, Verdict::kDropped});
}

void Intake::on_offer(Instant now, PeerId peer, Offer offer) {
  validate(raw(offer.generation) < inventory_.ready(), "an offer is for a generation that is not ready");
  validate_vector(offer.vector, geometry_.blocks_in(offer.generation));
  validate(downlink_.givers().at(peer).waiting.size() < kMaxOpenOffers, "too many offers are open");
  if (inventory_.is_plainly_useless(offer)) {
    has_useless_offers_ = true;
  } else if (downlink_.givers().at(peer).promises.has_kept_one()) {
    listener_.on_credible_offer_from(peer);
  }
  downlink_.on_offer(now, peer, std::move(offer));
}

void Intake::on_retraction(Instant now, PeerId peer, OfferId offer) {
  const Promises::Promise promise = downlink_.givers().at(peer).promises.retract(now, offer);
  if (!promise.lapsed) downlink_.on_cancelled(peer, 1);
  cancel(promise);
}

void Intake::on_record_start(PeerId peer, OfferId offer, std::size_t payload_bytes) {
  Promises::Promise* promise = downlink_.givers().at(peer).promises.find(offer);
  validate(promise != nullptr && !promise->arriving, "a payload came that was not accepted");
  validate(payload_bytes == geometry_.packet_bytes(promise->is_coded()), "a payload has the wrong length");
  promise->arriving = true;
}

std::optional<BlockIndex> Intake::awaited_block(PeerId peer, OfferId offer) const {
  const Promises::Promise* promise = downlink_.givers().at(peer).promises.find(offer);
  const auto* source =
      promise != nullptr && promise->claimed ? std::get_if<SourceBlock>(&promise->vector) : nullptr;
  if (source == nullptr) return std::nullopt;
  return geometry_.block(promise->generation, source->within);
}

void Intake::on_payload(Instant now, PeerId peer, OfferId offer, PayloadRef payload,
                        std::optional<bool> digest_matched) {
  Giver& giver = downlink_.givers().at(peer);
  Promises::Promise promise = giver.promises.fulfil(now, offer);
  const auto* source = std::get_if<SourceBlock>(&promise.vector);
  ++counters_.packets_received;
  if (source == nullptr) ++counters_.packets_coded;
  if (!promise.lapsed) downlink_.on_delivered(now, peer, promise.kind);
  if (promise.kind != OfferKind::kPlain) listener_.send_receipt(peer);

  if (!promise.claimed) {
    listener_.on_claim_changed(promise.generation, false);
    if (!inventory_.claim(promise.generation, promise.packet, promise.vector)) {
      ++counters_.packets_useless;
      settle(peer, false);
      return;
    }
    ++unchecked_;
  }
  Arrival& arrival = arrivals_[promise.packet] = {peer, giver.node, promise.generation};
  if (source == nullptr) {
    if (promise.kind == OfferKind::kDeposit) arrival.deposit = offer;
    queue_check(now, promise.packet, std::get<Coefficients>(std::move(promise.vector)), std::move(payload));
    return;
  }
  arrival.source = source->within;
  arrival.payload = payload;
  ++storing_;
  if (digest_matched) {
    on_stored(now, promise.packet, *digest_matched);
  } else {
    listener_.act(VerifyAndStore{promise.packet, geometry_.block(promise.generation, source->within),
                                 std::move(payload)});
  }
}

void Intake::on_stored(Instant now, PacketId packet, bool digest_matched) {
  Arrival& arrival = arrivals_.at(packet);
  --storing_;
  arrival.digest_matched = digest_matched;
  if (digest_matched) {
    inventory_.hold_source(arrival.generation, packet);
    settle(arrival.peer, true);
    listener_.on_claim_changed(arrival.generation, false);
    listener_.on_stock_grown(arrival.generation);
  }
  // A mismatch is checked too: only the hash tells a lying peer from a faulty manifest.
  queue_check(now, packet, unit_vector(1, 0), std::move(arrival.payload));
}

void Intake::queue_check(Instant now, PacketId packet, Coefficients vector, PayloadRef payload) {
  using Lane = CheckQueue::Lane;
  const Arrival& arrival = arrivals_.at(packet);
  Giver* giver = downlink_.givers().find(arrival.peer);
  Lane lane = Lane::kPrompt;
  if (arrival.digest_matched) {
    if (config_.coding == Coding::kAdaptive) lane = Lane::kRelaxed;
  } else if (arrival.source || giver == nullptr || giver->promises.is_stranger()) {
    lane = Lane::kStranger;
  }
  checks_.push(now,
               {packet, arrival.digest_matched ? kManifestAsSender : raw(arrival.peer),
                geometry_.block(arrival.generation, arrival.source.value_or(0)), std::move(vector),
                !arrival.source, std::move(payload), arrival.deposit.has_value()},
               lane);
}

void Intake::on_checked(Instant now, std::span<const Checked> results) {
  checks_.on_finished(now);
  for (const Checked& result : results) apply_verdict(result);
}

void Intake::apply_verdict(const Checked& result) {
  const Arrival arrival = std::move(arrivals_.at(result.id));
  arrivals_.erase(result.id);
  const bool good = result.verdict == Verdict::kGood;
  if (arrival.source && good != arrival.digest_matched) {
    // A dropped one was never judged; the bad one beside it is the fault.
    if (result.verdict != Verdict::kDropped)
      listener_.act(Fault{geometry_.block(arrival.generation, *arrival.source)});
    return;
  }
  if (!arrival.digest_matched) settle(arrival.peer, good);
  if (!good) {
    ++counters_.packets_rejected;
    release(arrival.generation, result.id);
    if (result.verdict == Verdict::kBad) listener_.on_pollution(arrival.node);
    return;
  }
  --unchecked_;
  if (arrival.source) {
    inventory_.confirm_source(arrival.generation, *arrival.source);
  } else {
    inventory_.hold_coded(arrival.generation, result.id, result.kept);
    listener_.on_claim_changed(arrival.generation, false);
  }
  listener_.on_mixable_from(arrival.peer, arrival.generation);
  if (arrival.deposit) listener_.on_deposit_stored(arrival.peer, *arrival.deposit);
  on_mixable(arrival.generation);
}

void Intake::restore(StoredPacket packet) {
  const PacketId id{packets_numbered_++};
  if (!inventory_.claim(packet.generation, id, std::move(packet.vector))) return;
  inventory_.hold_coded(packet.generation, id, std::move(packet.payload));
  listener_.on_claim_changed(packet.generation, false);
  on_mixable(packet.generation);
}

void Intake::on_mixable(Generation generation) {
  listener_.on_stock_grown(generation);
  if (std::optional<Decode> job = inventory_.start_decode(generation)) {
    ++decodes_;
    listener_.act(std::move(*job));
  }
}

void Intake::on_decoded(Generation generation, bool digests_matched) {
  --decodes_;
  if (!digests_matched) counters_.packets_discarded += inventory_.stock(generation).coded.size();
  inventory_.finish_decode(generation, digests_matched);
  if (digests_matched) {
    listener_.on_stock_grown(generation);
  } else {
    listener_.on_claim_changed(generation, true);
  }
}

void Intake::settle(PeerId peer, bool good) {
  Giver* giver = downlink_.givers().find(peer);
  if (giver == nullptr) return;
  giver->promises.on_settled(good);
  if (good) listener_.on_good_packet_from(peer);
}

void Intake::cancel(const Promises::Promise& promise) {
  if (promise.claimed) release(promise.generation, promise.packet);
}

void Intake::release(Generation generation, PacketId packet) {
  --unchecked_;
  inventory_.release(generation, packet);
  listener_.on_claim_changed(generation, true);
}

PacketVector Intake::expand(Offer& offer) const {
  if (const auto* source = std::get_if<SourceBlock>(&offer.vector)) return *source;
  if (const auto* seed = std::get_if<VectorSeed>(&offer.vector)) {
    return expand_vector_seed(*seed, geometry_.blocks_in(offer.generation));
  }
  return std::get<Coefficients>(std::move(offer.vector));
}

// Where promises have been broken twice running, a stranger's holds no place. Otherwise IDs that take turns
// at promising the last packet could keep every honest offer of it out for ever.
bool Intake::accept(Promises::Promise& promise, bool from_stranger) {
  if (from_stranger && inventory_.is_contested(promise.generation)) {
    return inventory_.would_add(promise.generation, promise.vector);
  }
  promise.claimed = inventory_.claim(promise.generation, promise.packet, promise.vector);
  if (promise.claimed) {
    ++unchecked_;
    listener_.on_claim_changed(promise.generation, false);
  }
  return promise.claimed;
}

void Intake::refuse(PeerId peer, const Offer& offer) {
  ++counters_.offers_refused;
  // Few offers of these kinds may stand, so their sender is waiting to make the next.
  const bool is_urgent =
      offer.kind == OfferKind::kFirstCopy || !std::holds_alternative<SourceBlock>(offer.vector);
  listener_.answer(peer, {offer.id, false}, is_urgent);
}

void Intake::answer(Instant now, PeerId peer, Offer offer) {
  Promises& promises = downlink_.givers().at(peer).promises;
  Promises::Promise promise{PacketId{packets_numbered_++}, offer.generation, expand(offer), now, offer.kind};
  if (!promises.can_take(offer.id) || !accept(promise, promises.is_stranger())) {
    refuse(peer, offer);
    return;
  }
  if (config_.down_limit != nullptr)
    config_.down_limit->spend(now, geometry_.packet_bytes(promise.is_coded()));
  promises.add(offer.id, std::move(promise));
  downlink_.on_accepted(now, peer, offer.kind);
  listener_.answer(peer, {offer.id, true}, true);
}

// In the endgame a late promise is all that is left to wait for, so it lapses early, and others may race it.
void Intake::lapse_promises(Instant now) {
  in_endgame_ |= inventory_.is_fully_claimed();
  for (auto& [peer, giver] : downlink_.givers()) {
    if (giver.promises.is_empty()) continue;
    const bool is_overtaken = in_endgame_ && downlink_.givers().size() > 1 && downlink_.is_late(peer);
    const std::vector<Promises::Promise> lapsed = giver.promises.lapse(now, is_overtaken);
    downlink_.on_cancelled(peer, lapsed.size());
    for (const Promises::Promise& promise : lapsed) cancel(promise);
  }
  inventory_.reopen_released();
}

// Only a new offer, or a new claim, can have made one useless.
void Intake::refuse_useless_offers() {
  if (std::exchange(offers_swept_at_, inventory_.changes()) == inventory_.changes() && !has_useless_offers_)
    return;
  has_useless_offers_ = false;
  for (auto& [peer, giver] : downlink_.givers()) {
    std::erase_if(giver.waiting, [&, from = peer](const Offer& offer) {
      if (!inventory_.is_plainly_useless(offer)) return false;
      refuse(from, offer);
      return true;
    });
  }
}

void Intake::answer_offers(Instant now) {
  const RateLimit* limit = config_.down_limit;
  while (has_memory() && (limit == nullptr || limit->allows_at(now, geometry_.coded_bytes()) <= now)) {
    const std::optional<PeerId> peer = downlink_.next_giver(now, most_promises());
    if (!peer) break;
    answer(now, *peer, downlink_.take_offer(*peer));
  }
  refuse_useless_offers();
}

void Intake::start_checks(Instant now) {
  bool expecting = false;
  bool starved = false;  // A sender has nothing under way, and waits for verdicts to get more.
  for (const auto& [peer, giver] : downlink_.givers()) {
    expecting |= !giver.promises.is_empty();
    starved |= giver.promises.is_empty() && !giver.waiting.empty() &&
               (!has_memory() || giver.promises.awaits_verdicts(most_promises()));
  }
  const bool last_packets = inventory_.is_fully_claimed() && !expecting && storing_ == 0;
  for (Check& batch : checks_.take_due(now, starved || last_packets)) listener_.act(std::move(batch));
}

void Intake::advance(Instant now) {
  downlink_.advance(now);
  lapse_promises(now);
  answer_offers(now);
  in_endgame_ |= inventory_.is_fully_claimed();
  start_checks(now);
}

Instant Intake::deadline(Instant now) const {
  Instant earliest = std::min(checks_.deadline(), downlink_.deadline(now, in_endgame_));
  if (config_.down_limit != nullptr) {
    const Instant allowed = config_.down_limit->allows_at(now, geometry_.coded_bytes());
    if (allowed > now) earliest = std::min(earliest, allowed);
  }
  return earliest;
}

}  // namespace freshet::swarm
