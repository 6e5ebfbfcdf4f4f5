#include "daemon/swarm/supply.hpp"

namespace freshet::swarm {
namespace {

// The oldest generations go first, so that they finish and leave memory. Among this many, rarity decides.
constexpr int kGenerationsCompared = 8;

}  // namespace

Supply::Supply(const share::Manifest& manifest, const Inventory& inventory, const Config& config, Rng& rng)
    : manifest_(manifest),
      inventory_(inventory),
      coding_(config.coding),
      max_open_offers_(config.outflow_bytes / manifest.geometry().coded_bytes()),
      rng_(rng) {
  if (config.holds_everything) placement_.emplace(manifest);
}

void Supply::add_peer(PeerId peer) {
  const share::Geometry& geometry = manifest_.geometry();
  Taker taker{PeerView(geometry), GenerationSet(geometry.generations())};
  taker.candidates.insert_range(0, inventory_.ready());
  takers_.emplace(peer, std::move(taker));
}

void Supply::remove_peer(PeerId peer) {
  const Taker& taker = takers_.at(peer);
  for (const auto& [id, offer] : taker.open) {
    if (offer.choice.from_quota) placement_->on_refused(offer.choice.generation);
  }
  open_offers_ -= taker.open.size();
  takers_.erase(peer);
}

void Supply::on_generations_ready(std::uint32_t first, std::uint32_t end) {
  if (!placement_) return;
  placement_->add_generations(first, end);
  for (auto& [peer, taker] : takers_) taker.candidates.insert_range(first, end);
}

void Supply::on_stock_grown(Generation generation) {
  for (auto& [peer, taker] : takers_) {
    if (!taker.view.is_full(generation)) taker.candidates.insert(generation);
  }
}

void Supply::on_received(PeerId peer, Generation generation) {
  const auto found = takers_.find(peer);
  if (found == takers_.end()) return;
  if (PeerView::Partial* theirs = found->second.view.edit(generation)) ++theirs->overlap;
}

std::optional<Transmit> Supply::on_answer(Instant now, PeerId peer, const Answer& answer) {
  Taker& taker = takers_.at(peer);
  const auto found = taker.open.find(answer.id);
  validate(found != taker.open.end() && !found->second.accepted, "an answer is to no open offer");
  OpenOffer& offer = found->second;
  const Choice choice = offer.choice;
  taker.window.on_answered(now - offer.made);

  if (PeerView::Partial* theirs = taker.view.edit(choice.generation)) {
    theirs->unanswered -= std::min<std::size_t>(theirs->unanswered, 1);
    theirs->rank += answer.accepted ? 1 : 0;
    // A random combination is refused only by a span that has all it was mixed from.
    if (!choice.source) {
      theirs->overlap = answer.accepted ? theirs->overlap + 1 : std::max(theirs->overlap, offer.mixable_rank);
    }
    taker.candidates.insert(choice.generation);
  }
  if (answer.accepted) {
    offer.accepted = true;
    return Transmit{peer, answer.id, std::move(offer.recipe)};
  }
  if (choice.from_quota) placement_->on_refused(choice.generation);
  taker.open.erase(found);
  --open_offers_;
  return std::nullopt;
}

void Supply::on_claims(Instant now, PeerId peer, const Update& update) {
  Taker& taker = takers_.at(peer);
  for (const Claim& claim : update.claims) {
    const bool in_range = raw(claim.generation) < manifest_.geometry().generations();
    const bool grew = in_range && claim.rank > taker.view.rank(claim.generation);
    taker.view.apply(claim);
    taker.candidates.insert(claim.generation);
    if (placement_ && grew) placement_->on_progress(now, claim.generation);
  }
  for (const Run& run : update.full_runs) taker.view.apply(run);
  taker.view.set_ready(update.ready_generations);
  if (update.complete) taker.view.set_complete();
  if (update.reopen_all) {
    taker.view.forget_refusals();
    taker.candidates.insert_range(0, inventory_.ready());
  }
}

void Supply::close_offer(Instant now, PeerId peer, OfferId offer) {
  Taker& taker = takers_.at(peer);
  open_offers_ -= taker.open.erase(offer);
  taker.window.on_sent(now);
}

std::vector<std::pair<PeerId, Offer>> Supply::make_offers(Instant now) {
  if (placement_) {
    for (const Generation generation : placement_->due_for_review(now)) {
      placement_->set_quota(now, generation, unspread_packets(generation));
    }
  }
  std::vector<std::pair<PeerId, Taker*>> in_turn;
  for (auto& [peer, taker] : takers_) {
    if (!taker.view.is_complete()) in_turn.emplace_back(peer, &taker);
  }
  std::vector<std::pair<PeerId, Offer>> offers;
  while (!in_turn.empty()) {
    std::erase_if(in_turn, [&](const std::pair<PeerId, Taker*>& next) {
      std::optional<Offer> offer = make_offer(now, *next.second);
      if (offer) offers.emplace_back(next.first, std::move(*offer));
      return !offer;
    });
  }
  return offers;
}

std::optional<Offer> Supply::make_offer(Instant now, Taker& taker) {
  // The least window is never denied, so stalled neighbours cannot use up the budget of the others.
  const std::size_t window = taker.window.size(now);
  if (taker.open.size() >= (open_offers_ < max_open_offers_ ? window : SendWindow::kLeast))
    return std::nullopt;
  const std::optional<Choice> choice = choose(now, taker);
  if (!choice) return std::nullopt;

  const Stock stock = inventory_.stock(choice->generation);
  OpenOffer open{*choice, {}, stock.mixable_rank(), now};
  Offer offer{OfferId{taker.offers_made++}, choice->generation, compose(*choice, stock, open.recipe)};
  PeerView::Partial& theirs = *taker.view.edit(choice->generation);
  ++theirs.unanswered;
  if (choice->source) theirs.offered.set(*choice->source);
  if (choice->from_quota) placement_->on_offered(now, choice->generation);
  open_offers_ += taker.open.emplace(offer.id, std::move(open)).second ? 1 : 0;
  return offer;
}

std::optional<Supply::Choice> Supply::choose(Instant now, Taker& taker) {
  if (placement_) {
    const GenerationSet& lacking = placement_->lacking();
    int tried = 0;
    for (auto g = lacking.first(); g && tried < kGenerationsCompared; g = lacking.after(*g)) {
      // Its pages are on their way: better to wait than to send what the swarm already has.
      if (!taker.view.is_ready_for(*g)) return std::nullopt;
      if (std::optional<Choice> choice = choose_in(taker, *g)) {
        choice->from_quota = true;
        return choice;
      }
      if (inventory_.stock(*g).sendable.none() || unspread_packets(*g) == 0) {
        placement_->set_quota(now, *g, 0);
      } else {
        ++tried;
      }
    }
  }
  std::optional<Choice> best;
  int compared = 0;
  for (auto g = taker.candidates.first(); g && taker.view.is_ready_for(*g); g = taker.candidates.after(*g)) {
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

std::optional<Supply::Choice> Supply::choose_in(const Taker& taker, Generation generation) {
  if (taker.view.is_full(generation)) return std::nullopt;
  const PeerView::Partial& theirs = taker.view.partial(generation);
  if (theirs.rank + theirs.unanswered >= manifest_.geometry().blocks_in(generation)) return std::nullopt;
  const Stock stock = inventory_.stock(generation);

  if (coding_ == Coding::kAdaptive || theirs.sources_only) {
    const BlockMask useful = stock.sendable & ~theirs.sources & ~theirs.offered;
    if (useful.any()) return rarest_source(generation, useful);
    if (stock.coded.empty() || theirs.sources_only) return std::nullopt;
  }
  const std::size_t overlap = std::max(theirs.overlap, (stock.mixable & theirs.sources).count());
  if (overlap + theirs.unanswered >= stock.mixable_rank()) return std::nullopt;
  return Choice{generation};
}

Supply::Choice Supply::rarest_source(Generation generation, const BlockMask& useful) {
  // held_by_more[k]: more than k neighbours have the block or have been offered it.
  std::array<BlockMask, 3> held_by_more;
  for (const auto& [peer, taker] : takers_) {
    if (taker.view.is_full(generation)) continue;
    const PeerView::Partial& theirs = taker.view.partial(generation);
    const BlockMask held = theirs.sources | theirs.offered;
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
    if (to_skip-- == 0) choice.source = block;
  });
  return choice;
}

OfferedVector Supply::compose(const Choice& choice, const Stock& stock, Recipe& recipe) {
  const std::size_t blocks = manifest_.geometry().blocks_in(choice.generation);
  recipe.ingredients.generation = choice.generation;
  if (choice.source) {
    recipe.ingredients.sources.set(*choice.source);
    return SourceBlock{static_cast<std::uint32_t>(*choice.source)};
  }
  recipe.ingredients.sources = stock.mixable;
  if (stock.whole) {
    const auto seed = rng_.next<VectorSeed>();
    const Coefficients vector = expand_vector_seed(seed, blocks);
    for_each_block(stock.mixable, [&](std::size_t block) { recipe.weights.push_back(vector[block]); });
    return seed;
  }
  Recoder recoder(blocks, rng_);
  for_each_block(stock.mixable, [&](std::size_t block) { recoder.add_source(block); });
  for (const CodedPacket& packet : stock.coded) {
    recoder.add_coded(packet.vector);
    recipe.ingredients.coded.push_back(packet.payload);
  }
  recipe.weights = recoder.weights();
  return recoder.vector();
}

// A packet has spread once a second neighbour reports it, so the second highest rank is what counts.
std::size_t Supply::unspread_packets(Generation generation) const {
  const std::size_t blocks = manifest_.geometry().blocks_in(generation);
  const std::size_t zero = manifest_.zero_blocks(generation).count();
  std::size_t highest = zero;
  std::size_t second = zero;
  for (const auto& [peer, taker] : takers_) {
    const std::size_t rank = std::min(blocks, taker.view.rank(generation));
    second = std::max(second, std::min(rank, highest));
    highest = std::max(highest, rank);
  }
  return blocks - (takers_.size() > 1 ? second : highest);
}

}  // namespace freshet::swarm
