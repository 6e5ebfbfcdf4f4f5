#include "daemon/swarm/send/coded_relay.hpp"

#include "daemon/swarm/send/encode_plans.hpp"

namespace freshet::swarm {

void CodedRelay::add_peer(PeerId peer) {
  Target& target = targets_.add(peer, {GenerationSet(state_.geometry.generations())});
  for (const Generation generation : state_.inventory.unfinished()) target.candidates.insert(generation);
}

bool CodedRelay::relays(const Stock& stock) const {
  return !stock.whole && (state_.config.coding == Coding::kDense || !stock.coded.empty());
}

void CodedRelay::on_gain(const Gain& gain) {
  if (gain.block) return;
  const Stock stock = state_.inventory.stock(gain.generation);
  if (!stock.whole && !relays(stock)) return;
  for (auto& [peer, target] : targets_) {
    if (stock.whole) {
      target.overlaps.erase(gain.generation);
      continue;
    }
    target.candidates.insert(gain.generation);
    if (peer == gain.from) ++target.overlaps[gain.generation].known;
  }
}

// An answer speaks of packets that are only on their way, and may never come. So it is believed only until
// the neighbour has been silent for longer than it would wait for them.
void CodedRelay::on_answer(PeerId peer, const Sender::Answer& answer) {
  Target& target = targets_.at(peer);
  const auto found = target.overlaps.find(answer.generation);
  if (found == target.overlaps.end()) return;
  Overlap& overlap = found->second;
  --overlap.unanswered;
  // A random combination is declined only by a span that has all that it was mixed from.
  overlap.known = answer.is_accepted ? overlap.known + 1 : std::max(overlap.known, answer.ingredients);
  target.candidates.insert(answer.generation);
  target.forget_at = state_.now + 2 * kMinTimeout;
}

bool CodedRelay::offer(PeerId peer, Target& target, Generation generation) {
  const Neighbour& neighbour = state_.neighbours.at(peer);
  const Stock stock = state_.inventory.stock(generation);
  if (!relays(stock) || !neighbour.wants(generation)) return false;
  const Holding theirs = neighbour.holdings.of(generation);
  const std::size_t blocks = state_.geometry.blocks_in(generation);
  Overlap& overlap = target.overlaps[generation];
  const std::size_t shared = std::max(overlap.known, (stock.mixable & theirs.sources).count());
  if (theirs.sources_only || theirs.rank + overlap.unanswered >= blocks ||
      shared + overlap.unanswered >= stock.mixable_rank())
    return false;
  auto [plan, vector] = plan_recoding(generation, blocks, stock, state_.rng);
  sender_.offer(peer, std::move(vector), std::move(plan));
  ++overlap.unanswered;
  return true;
}

// The oldest generations go first, so that they finish and leave memory.
void CodedRelay::make_offers() {
  for (auto& [peer, target] : targets_) {
    if (state_.now >= target.forget_at) {
      target.forget_at = kNever;
      for (auto& [generation, overlap] : target.overlaps) {
        overlap.known = 0;
        target.candidates.insert(generation);
      }
    }
    while (target.candidates.size() > 0 && sender_.may_offer(peer)) {
      const Generation generation = *target.candidates.first();
      if (raw(generation) >= state_.neighbours.at(peer).state.ready_generations) break;
      if (!offer(peer, target, generation)) target.candidates.erase(generation);
    }
  }
}

Instant CodedRelay::deadline() const {
  Instant earliest = kNever;
  for (const auto& [peer, target] : targets_) earliest = std::min(earliest, target.forget_at);
  return earliest;
}

}  // namespace freshet::swarm
