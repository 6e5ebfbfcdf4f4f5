#include "daemon/swarm/receive/verifier.hpp"

namespace freshet::swarm {
namespace {

// Blocks that match their digests are the manifest's word, not a peer's. No PeerId is 0.
constexpr std::uint64_t kManifestAsSender = 0;

// However small the budget or the blocks: room for a window, and a bound on the engine's own work.
constexpr std::size_t kMinUnchecked = 16;
constexpr std::size_t kMaxUnchecked = kMaxOpenRequests;

// Checking a block is far quicker than receiving it. A long batch starts when an eighth of its size is still
// to come, so that it runs beside the transfer and leaves a short one for the end. Fewer than kLongBatch
// blocks cost less than the generators, which every check raises.
constexpr std::size_t kCheckedPerReceived = 8;
constexpr std::size_t kLongBatch = 1024;

}  // namespace

Verifier::Verifier(State& state)
    : state_(state), checks_(state.config.parallel_jobs, state.geometry.coded_bytes(), state.rng) {
  set_budget(state.config.receive_bytes);
}

void Verifier::set_budget(std::size_t bytes) {
  max_unchecked_ = std::clamp(bytes / state_.geometry.coded_bytes(), kMinUnchecked, kMaxUnchecked);
  max_decodes_ = std::clamp<std::size_t>(max_unchecked_ / state_.geometry.generation_blocks, 1,
                                         2 * state_.config.parallel_jobs);
  checks_.set_full_batch(max_unchecked_ / 4);
}

bool Verifier::claim(const Packet& packet) {
  const bool adds = state_.inventory.claim(packet.generation, packet.id, packet.vector, packet.is_drawn);
  unchecked_ += adds ? 1 : 0;
  return adds;
}

void Verifier::release(Generation generation, PacketId packet) {
  --unchecked_;
  state_.inventory.release(generation, packet);
}

void Verifier::on_payload(PeerId peer, Packet packet, PayloadRef payload,
                          std::optional<bool> digest_matched) {
  const Neighbour& sender = state_.neighbours.at(peer);
  Arrival& arrival = arrivals_[packet.id] = {peer, sender.node, sender.address, packet.generation};
  const auto* source = std::get_if<SourceBlock>(&packet.vector);
  if (source == nullptr) {
    arrival.deposit = packet.deposit;
    return queue_check(packet.id, std::get<Coefficients>(std::move(packet.vector)), std::move(payload));
  }
  arrival.source = source->within;
  arrival.payload = payload;
  arrival.is_folded = !payload;
  folded_ += arrival.is_folded ? 1 : 0;
  ++storing_;
  if (digest_matched) return on_stored(packet.id, *digest_matched);
  state_.actions.emplace_back(VerifyAndStore{
      packet.id, state_.geometry.block(packet.generation, source->within), std::move(payload)});
}

void Verifier::on_group_block(BlockIndex block, PayloadRef payload) {
  const auto within = static_cast<std::uint32_t>(raw(block) % state_.geometry.generation_blocks);
  const Packet packet{next_id(), state_.geometry.generation_of(block), SourceBlock{within}};
  if (!claim(packet)) return;
  arrivals_[packet.id] = {
      .generation = packet.generation, .source = within, .payload = payload, .is_from_group = true};
  ++storing_;
  state_.actions.emplace_back(VerifyAndStore{packet.id, block, std::move(payload)});
}

void Verifier::on_stored(PacketId packet, bool digest_matched) {
  Arrival& arrival = arrivals_.at(packet);
  arrival.digest_matched = digest_matched;
  --storing_;
  if (arrival.is_from_group) {
    ++state_.counters.packets_received;
    ++(digest_matched ? state_.counters.packets_from_group : state_.counters.group_forgeries);
    // Nobody can be banned for it, so it is not worth a check. A faulty manifest will show in the swarm's
    // copy.
    if (Findings none; !digest_matched) return apply_verdict({packet, Verdict::kDropped}, none);
  }
  if (digest_matched) {
    state_.inventory.hold_source(arrival.generation, packet);
    credit(arrival.peer);
    state_.gains.push_back({arrival.generation, arrival.peer, arrival.source, false, arrival.is_from_group});
  }
  // A mismatch is checked too: only the hash tells a lying peer from a faulty manifest.
  queue_check(packet, unit_vector(1, 0), std::move(arrival.payload));
}

CheckQueue::Priority Verifier::priority_of(const Arrival& arrival) const {
  using Priority = CheckQueue::Priority;
  if (arrival.digest_matched) {
    const std::uint64_t to_go = state_.geometry.blocks() - state_.inventory.blocks_held();
    const bool ends_long_batch = checks_.waiting() >= std::max(kLongBatch, kCheckedPerReceived * to_go);
    const bool can_wait =
        state_.config.coding == Coding::kAdaptive && !state_.config.is_in_order && !ends_long_batch;
    return can_wait ? Priority::kRelaxed : Priority::kPrompt;
  }
  const Neighbour* sender = state_.neighbours.find(arrival.peer);
  return !arrival.source && sender != nullptr && sender->is_proven() ? Priority::kPrompt : Priority::kSuspect;
}

void Verifier::queue_check(PacketId packet, Coefficients vector, PayloadRef payload) {
  const Arrival& arrival = arrivals_.at(packet);
  checks_.push(state_.now,
               {packet, arrival.digest_matched ? kManifestAsSender : raw(arrival.peer),
                state_.geometry.block(arrival.generation, arrival.source.value_or(0)), std::move(vector),
                !arrival.source, std::move(payload), arrival.deposit.has_value()},
               priority_of(arrival));
}

void Verifier::start_checks() {
  // A block that is being stored would need a check of its own after this one.
  const bool has_all_come =
      state_.inventory.is_fully_claimed() && arrivals_.size() == unchecked_ && storing_ == 0;
  for (Check& batch : checks_.take_due(state_.now, !has_room(), has_all_come))
    state_.actions.emplace_back(std::move(batch));
}

Verifier::Findings Verifier::on_checked(std::span<const Checked> results) {
  checks_.on_finished(state_.now);
  Findings findings;
  for (const Checked& result : results) apply_verdict(result, findings);
  return findings;
}

void Verifier::reject_waiting(const NodeId& node) {
  const auto is_doomed = [&](PacketId packet) {
    const Arrival& arrival = arrivals_.at(packet);
    return arrival.node == node && !arrival.digest_matched;
  };
  Findings none;
  for (const PacketId packet : checks_.remove_if(is_doomed)) apply_verdict({packet, Verdict::kDropped}, none);
}

void Verifier::apply_verdict(const Checked& result, Findings& findings) {
  const Arrival arrival = std::move(arrivals_.extract(result.id).mapped());
  const bool is_good = result.verdict == Verdict::kGood;
  folded_ -= arrival.is_folded ? 1 : 0;
  if (arrival.source && is_good != arrival.digest_matched) {
    // A dropped one was never judged; the bad one beside it is the fault.
    if (result.verdict != Verdict::kDropped)
      state_.actions.emplace_back(Fault{state_.geometry.block(arrival.generation, *arrival.source)});
    return;
  }
  if (!is_good) {
    ++state_.counters.packets_rejected;
    release(arrival.generation, result.id);
    if (result.verdict == Verdict::kBad) findings.polluters.emplace(arrival.node, arrival.address);
    return;
  }
  --unchecked_;
  if (arrival.source) {
    state_.inventory.confirm_source(arrival.generation, *arrival.source);
  } else {
    state_.inventory.hold_coded(arrival.generation, result.id, result.kept);
    credit(arrival.peer);
  }
  if (arrival.deposit) findings.deposits.emplace_back(arrival.peer, *arrival.deposit);
  on_mixable(arrival.generation, arrival.peer);
}

void Verifier::credit(PeerId uploader) {
  Neighbour* neighbour = state_.neighbours.find(uploader);
  if (neighbour == nullptr) return;
  ++neighbour->good_packets;
  neighbour->unreturned = 0;
  if (neighbour->state.is_origin) return;
  for (auto& [peer, seed] : state_.neighbours) {
    if (seed.state.is_origin) seed.outbox.credit(neighbour->node);
  }
}

void Verifier::restore(StoredPacket packet) {
  const PacketId id = next_id();
  if (!state_.inventory.claim(packet.generation, id, std::move(packet.vector))) return;
  state_.inventory.hold_coded(packet.generation, id, std::move(packet.payload));
  on_mixable(packet.generation, {});
}

void Verifier::on_mixable(Generation generation, PeerId from) {
  state_.gains.push_back({.generation = generation, .from = from, .is_mixable = true});
  if (std::optional<Decode> job = state_.inventory.start_decode(generation)) {
    ++decodes_;
    state_.actions.emplace_back(std::move(*job));
  }
}

void Verifier::on_decoded(Generation generation, bool digests_matched) {
  --decodes_;
  if (!digests_matched) state_.counters.packets_discarded += state_.inventory.stock(generation).coded.size();
  state_.inventory.finish_decode(generation, digests_matched);
  state_.gains.push_back({generation});
}

}  // namespace freshet::swarm
