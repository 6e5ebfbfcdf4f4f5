#include "daemon/swarm/chooser.hpp"

namespace freshet::swarm {

std::optional<Choice> Chooser::choose(Taker& taker, std::uint32_t end) {
  std::optional<Choice> best;
  int compared = 0;
  for (auto g = taker.candidates.first(); g && raw(*g) < end && taker.view.is_ready_for(*g);
       g = taker.candidates.after(*g)) {
    const std::optional<Choice> choice = choose_in(taker, *g);
    if (!choice) {
      taker.candidates.erase(*g);
      continue;
    }
    if (!best || choice->holders < best->holders) best = choice;
    if (best->holders == 0 || ++compared == kGenerationsCompared) break;
  }
  return best;
}

std::optional<Choice> Chooser::choose_in(const Taker& taker, Generation generation) {
  if (taker.view.is_full(generation)) return std::nullopt;
  const PeerView::Partial& theirs = taker.view.partial(generation);
  if (theirs.rank + theirs.unanswered >= geometry_.blocks_in(generation)) return std::nullopt;
  const Stock stock = inventory_.stock(generation);

  // A combination stands in for whichever of the overdue packets fails to come.
  const bool closes_a_gap = theirs.reopened && stock.whole;
  if (theirs.sources_only || (coding_ == Coding::kAdaptive && !closes_a_gap)) {
    const BlockMask useful = stock.sendable & ~theirs.sources & ~theirs.offered;
    if (useful.any()) return rarest_source(generation, useful);
    if (stock.coded.empty() || theirs.sources_only) return std::nullopt;
  }
  const std::size_t overlap = std::max(theirs.overlap, (stock.mixable & theirs.sources).count());
  if (overlap + theirs.unanswered >= stock.mixable_rank()) return std::nullopt;
  return Choice{.generation = generation, .is_news = true};
}

Choice Chooser::rarest_source(Generation generation, const BlockMask& useful) {
  // held_by_more[k]: more than k neighbours have the block or have been offered it.
  std::array<BlockMask, 3> held_by_more;
  BlockMask claimed;
  for (const auto& [peer, taker] : takers_) {
    if (taker.view.is_full(generation)) {
      if (!taker.view.is_complete()) claimed.set();
      continue;
    }
    const PeerView::Partial& theirs = taker.view.partial(generation);
    const BlockMask held = theirs.sources | theirs.offered;
    claimed |= theirs.sources;
    held_by_more[2] |= held_by_more[1] & held;
    held_by_more[1] |= held_by_more[0] & held;
    held_by_more[0] |= held;
  }
  Choice choice{generation};
  while (choice.holders < held_by_more.size() && (useful & ~held_by_more[choice.holders]).none())
    ++choice.holders;
  const BlockMask rarest =
      choice.holders < held_by_more.size() ? useful & ~held_by_more[choice.holders] : useful;

  // At random, so that two senders seldom offer the same block.
  std::size_t to_skip = rng_.below(rarest.count());
  for_each_block(rarest, [&](std::size_t block) {
    if (to_skip-- != 0) return;
    choice.source = block;
    choice.is_news = !claimed[block];
  });
  return choice;
}

OfferedVector Chooser::compose(const Choice& choice, const Stock& stock, EncodePlan& plan) {
  const std::size_t blocks = geometry_.blocks_in(choice.generation);
  plan.ingredients.generation = choice.generation;
  if (choice.source) {
    plan.ingredients.sources.set(*choice.source);
    return SourceBlock{static_cast<std::uint32_t>(*choice.source)};
  }
  plan.ingredients.sources = stock.mixable;
  if (choice.point) {
    Coefficients vector(blocks);
    Scalar power = Scalar::from_u64(1);
    for_each_block(stock.mixable, [&](std::size_t block) {
      vector[block] = plan.weights.emplace_back(power);
      power = power * Scalar::from_u64(*choice.point);
    });
    return vector;
  }
  if (stock.whole) {
    const auto seed = rng_.next<VectorSeed>();
    const Coefficients vector = expand_vector_seed(seed, blocks);
    for_each_block(stock.mixable, [&](std::size_t block) { plan.weights.push_back(vector[block]); });
    return seed;
  }
  Recoder recoder(blocks, rng_);
  for_each_block(stock.mixable, [&](std::size_t block) { recoder.add_source(block); });
  for (const CodedPacket& packet : stock.coded) {
    recoder.add_coded(packet.vector);
    plan.ingredients.coded.push_back(packet.payload);
  }
  plan.weights = recoder.weights();
  return recoder.vector();
}

}  // namespace freshet::swarm
