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

void CodedRelay::on_gain(const Gain& gain, bool is_import) {
  if (gain.block) return;
  const Stock stock = state_.inventory.stock(gain.generation);
  if (!stock.whole && !relays(stock)) return;
  for (auto& [peer, target] : targets_) {
    if (stock.whole) {
      target.overlaps.erase(gain.generation);
      continue;
    }
    target.candidates.insert(gain.generation);
    Overlap& overlap = target.overlaps[gain.generation];
    if (peer == gain.from) {
      ++overlap.known;
    } else if (is_import) {
      ++overlap.imports;
    }
  }
}

// An answer speaks of packets that are only on their way, and may never come. So it is believed only until
// the neighbour has been silent for longer than it would wait for them.
void CodedRelay::on_answer(PeerId peer, const Sender::Answer& answer, Duration usual_latency) {
  Target& target = targets_.at(peer);
  const auto found = target.overlaps.find(answer.generation);
  if (found == target.overlaps.end()) return;
  Overlap& overlap = found->second;
  --overlap.unanswered;
  // A random combination is declined only by a span that has all that it was mixed from.
  overlap.known = answer.is_accepted ? overlap.known + 1 : std::max(overlap.known, answer.ingredients);
  target.candidates.insert(answer.generation);
  target.forget_at = state_.now + 2 * kMinTimeout;
  // The neighbour is probably fed by the same peers as we are. One later offer tests all that comes
  // meanwhile, while an offer for each packet would take 3% of its link.
  if (!answer.is_accepted)
    target.resume_at = std::min(target.resume_at, state_.now + std::min(usual_latency, kMinTimeout));
  target.streak = target.resume_at == kNever ? target.streak + 1 : 0;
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
  if (overlap.imports > 0) {
    --overlap.imports;
  } else if (target.resume_at != kNever || overlap.unanswered > target.streak) {
    return false;
  }
  auto [plan, vector] = plan_recoding(generation, blocks, stock, state_.rng);
  sender_.offer(peer, std::move(vector), std::move(plan));
  ++overlap.unanswered;
  return true;
}

void CodedRelay::advance(Target& target) const {
  const bool forgets = state_.now >= target.forget_at;
  const bool resumes = state_.now >= target.resume_at;
  if (!forgets && !resumes) return;
  if (forgets) target.forget_at = kNever;
  if (resumes) target.resume_at = kNever;
  for (auto& [generation, overlap] : target.overlaps) {
    if (forgets) overlap.known = 0;
    target.candidates.insert(generation);
  }
}

// The oldest generations go first, so that they finish and leave memory.
void CodedRelay::make_offers() {
  for (auto& [peer, target] : targets_) {
    advance(target);
    while (target.candidates.size() > 0 && sender_.may_offer(peer)) {
      const Generation generation = *target.candidates.first();
      if (raw(generation) >= state_.neighbours.at(peer).state.ready_generations) break;
      if (!offer(peer, target, generation)) target.candidates.erase(generation);
    }
  }
}

Instant CodedRelay::deadline() const {
  Instant earliest = kNever;
  for (const auto& [peer, target] : targets_)
    earliest = std::min({earliest, target.forget_at, target.resume_at});
  return earliest;
}

}  // namespace freshet::swarm
