#include "daemon/swarm/supply.hpp"

#include <functional>

namespace freshet::swarm {
namespace {

// A seed's uplink must never wait for an answer: the swarm cannot make up for that time.
constexpr std::size_t kLeastSeedWindow = 3;
constexpr std::size_t kMostExtraSeedWindow = 4;
// In a swarm that keeps up, every peer has what the seed issued this many packets ago.
constexpr std::size_t kPacketsSpreading = 96;

// A source block is offered in a few bytes, so a neighbour is given plenty to choose from. A vector may take
// a thousand, and is refused more often the longer it stands.
constexpr std::size_t kStandingSources = 8;
constexpr std::size_t kStandingCombinations = 2;

// So a neighbour that accepts and does not read ties up little.
constexpr std::size_t kMostOpenAtRest = 24;

}  // namespace

Supply::Supply(const share::Manifest& manifest, const Inventory& inventory, const Config& config, Rng& rng)
    : geometry_(manifest.geometry()),
      inventory_(inventory),
      max_open_offers_(config.outflow_bytes / geometry_.coded_bytes()),
      chooser_(geometry_, inventory, takers_, config.coding, rng) {
  if (config.holds_everything) seeding_.emplace(Placement(manifest, takers_), Flow(kLeastSeedWindow));
}

void Supply::add_peer(PeerId peer) {
  Taker taker{PeerView(geometry_), GenerationSet(geometry_.generations())};
  taker.candidates.insert_range(0, inventory_.ready());
  takers_.emplace(peer, std::move(taker));
  if (!seeding_) return;
  seeding_->placement.add_taker(peer);
  seeding_->uplink.add_path(peer);
}

void Supply::remove_peer(PeerId peer) {
  const Taker& taker = takers_.at(peer);
  if (seeding_) {
    for (const auto& [id, offer] : taker.open) {
      if (offer.kind == OfferKind::kFirstCopy) seeding_->placement.on_refused(peer, offer.choice);
    }
    seeding_->placement.remove_taker(peer);
    seeding_->uplink.remove_path(peer);
  }
  open_offers_ -= taker.open.size();
  takers_.erase(peer);
}

void Supply::on_generations_ready(std::uint32_t first, std::uint32_t end) {
  if (!seeding_) return;
  seeding_->placement.add_generations(first, end);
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
  taker.window.on_answered(now - offer.since);
  --taker.unanswered;
  if (offer.kind == OfferKind::kFirstCopy) seeding_->uplink.on_round_trip(peer, now - offer.since);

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
    if (offer.kind == OfferKind::kSpare) seeding_->uplink.on_started(now, peer);
    offer.accepted = true;
    offer.since = now;
    return Transmit{peer, answer.id, std::move(offer.recipe)};
  }
  if (offer.kind == OfferKind::kFirstCopy) {
    seeding_->placement.on_refused(peer, choice);
    seeding_->uplink.on_cancelled(peer, 1);
  }
  taker.open.erase(found);
  --open_offers_;
  return std::nullopt;
}

void Supply::on_claims(Instant now, PeerId peer, const Update& update) {
  Taker& taker = takers_.at(peer);
  for (const Claim& claim : update.claims) {
    const bool in_range = raw(claim.generation) < geometry_.generations();
    const std::size_t before = in_range ? taker.view.held_rank(claim.generation) : 0;
    taker.view.apply(claim);
    taker.candidates.insert(claim.generation);
    if (seeding_ && taker.view.held_rank(claim.generation) > before) {
      seeding_->placement.on_progress(now, claim.generation);
    }
  }
  for (const Run& run : update.full_runs) taker.view.apply(run);
  taker.view.set_ready(update.ready_generations);
  if (update.complete) taker.view.set_complete();
  if (update.reopen_all) {
    taker.view.forget_refusals();
    taker.candidates.insert_range(0, inventory_.ready());
  }
  if (!seeding_) return;
  taker.upload_time = update.upload_time;
  taker.early_receipts = std::min(taker.early_receipts + update.receipts, kMaxOpenOffers);
  match_receipts(now, peer, taker);
  seeding_->placement.on_report(now, peer);
}

// A receipt counts only for a payload that has left.
void Supply::match_receipts(Instant now, PeerId peer, Taker& taker) {
  for (; taker.early_receipts > 0 && taker.sent_without_receipt > 0; --taker.early_receipts) {
    --taker.sent_without_receipt;
    seeding_->uplink.on_delivered(now, peer);
  }
}

void Supply::on_sent(Instant now, PeerId peer, OfferId offer) {
  Taker& taker = takers_.at(peer);
  upload_time_ += (now - taker.open.at(offer).since - upload_time_) / 8;
  open_offers_ -= taker.open.erase(offer);
  taker.window.on_sent(now);
  if (!seeding_) return;
  ++taker.sent_without_receipt;
  match_receipts(now, peer, taker);
}

void Supply::on_retracted(PeerId peer, OfferId offer) {
  open_offers_ -= takers_.at(peer).open.erase(offer);
  if (seeding_) seeding_->uplink.on_cancelled(peer, 1);
}

std::vector<Supply::Made> Supply::make_offers(Instant now, std::size_t most) {
  std::vector<Made> offers;
  std::vector<PeerId> in_need;
  for (const auto& [peer, taker] : takers_) {
    if (!taker.view.is_complete()) in_need.push_back(peer);
  }
  if (seeding_) {
    seeding_->placement.advance(now);
    seeding_->uplink.advance(now);
    std::vector<PeerId> sated = hand_out_first_copies(now, in_need, most, offers);
    if (!seeding_->placement.has_issued_everything()) {
      // The bottleneck may be beyond our interface, so only what should have spread long ago is offered.
      const auto spreading =
          static_cast<std::uint32_t>(ceil_div(kPacketsSpreading, geometry_.generation_blocks));
      if (is_uplink_underused_ && newest_issued_ > spreading) {
        fill_windows(now, in_need, newest_issued_ - spreading, most, offers);
      }
      in_need = std::move(sated);
    }
  }
  fill_windows(now, std::move(in_need), geometry_.generations(), most, offers);
  return offers;
}

// Returns the takers that have all that the swarm lacks.
std::vector<PeerId> Supply::hand_out_first_copies(Instant now, std::vector<PeerId> takers, std::size_t most,
                                                  std::vector<Made>& offers) {
  Placement& placement = seeding_->placement;
  Flow& uplink = seeding_->uplink;
  // At first the window is small, so that the first packets arrive soon and can be passed on.
  const std::size_t extra = std::min(kMostExtraSeedWindow, uplink.deliveries() / 4);
  std::vector<PeerId> sated;
  while (placement.lacking().size() > 0 && offers.size() < most) {
    const auto is_full = [&](PeerId peer) {
      return !uplink.has_room_on(peer, extra / 2) || !fits_budget(takers_.at(peer));
    };
    const auto best = std::ranges::min_element(
        takers, {}, [&](PeerId peer) { return std::pair(is_full(peer), placement.priority(peer)); });
    if (best == takers.end() || is_full(*best)) break;
    // It is worth waiting for a better taker, unless the uplink would run dry.
    const bool is_second_best = std::ranges::any_of(takers, [&](PeerId peer) {
      return !uplink.is_late(peer) && placement.priority(peer) < placement.priority(*best);
    });
    const bool has_room = is_second_best ? uplink.has_room(0, extra / 2) : uplink.has_room(extra, extra / 2);
    if (!has_room && (!uplink.is_neglected(*best) || placement.priority(*best).next_placed > now)) break;
    if (const std::optional<Choice> choice = choose_first_copy(now, takers_.at(*best))) {
      offers.push_back(make_offer(now, *best, *choice, OfferKind::kFirstCopy));
      placement.on_offered(now, *best, *choice);
      uplink.on_started(now, *best);
      newest_issued_ = std::max(newest_issued_, raw(choice->generation));
    } else {
      sated.push_back(*best);
      takers.erase(best);
    }
  }
  return sated;
}

std::optional<Choice> Supply::choose_first_copy(Instant now, const Taker& taker) {
  Placement& placement = seeding_->placement;
  int tried = 0;
  for (auto g = placement.lacking().first();
       g && taker.view.is_ready_for(*g) && tried < Chooser::kGenerationsCompared;
       g = placement.lacking().after(*g)) {
    const std::optional<Choice> choice = chooser_.choose_in(taker, *g);
    // What is claimed before we have issued it has come from another seed.
    const bool is_supplied =
        choice && !placement.is_reissue(*g) && (!choice->is_news || placement.is_claimed_in_full(*g));
    if (is_supplied || inventory_.stock(*g).sendable.none() || placement.is_spread(*g)) {
      placement.waive(now, *g);
    } else if (choice) {
      return choice;
    } else {
      ++tried;
    }
  }
  return std::nullopt;
}

// The fewest are never denied, so stalled neighbours cannot use up the budget of the others.
bool Supply::fits_budget(const Taker& taker) const {
  return taker.open.size() < (open_offers_ < max_open_offers_ ? kMaxOpenOffers : kStandingCombinations);
}

void Supply::fill_windows(Instant now, std::vector<PeerId> in_turn, std::uint32_t end, std::size_t most,
                          std::vector<Made>& offers) {
  std::ranges::sort(in_turn);
  std::ranges::rotate(in_turn, std::ranges::upper_bound(in_turn, last_served_));
  const auto try_offer = [&](PeerId peer) {
    Taker& taker = takers_.at(peer);
    const std::size_t moving = taker.window.sent_lately(now);
    if (offers.size() >= most || !fits_budget(taker) || taker.unanswered >= kStandingSources + moving ||
        taker.open.size() >= kMostOpenAtRest + 2 * moving)
      return false;
    const std::optional<Choice> choice = chooser_.choose(taker, end);
    if (!choice || (!choice->source && taker.unanswered >= kStandingCombinations + moving)) return false;
    offers.push_back(make_offer(now, peer, *choice, seeding_ ? OfferKind::kSpare : OfferKind::kPlain));
    last_served_ = peer;
    return true;
  };
  while (!in_turn.empty()) std::erase_if(in_turn, std::not_fn(try_offer));
}

Supply::Made Supply::make_offer(Instant now, PeerId peer, const Choice& choice, OfferKind kind) {
  Taker& taker = takers_.at(peer);
  const Stock stock = inventory_.stock(choice.generation);
  OpenOffer open{choice, kind, {}, stock.mixable_rank(), now};
  Offer offer{OfferId{taker.offers_made++}, choice.generation, chooser_.compose(choice, stock, open.recipe),
              kind};
  PeerView::Partial& theirs = *taker.view.edit(choice.generation);
  ++theirs.unanswered;
  ++taker.unanswered;
  if (choice.source) theirs.offered.set(*choice.source);
  open_offers_ += taker.open.emplace(offer.id, std::move(open)).second ? 1 : 0;
  return {peer, std::move(offer), choice.is_news || kind != OfferKind::kPlain || theirs.reopened};
}

Instant Supply::deadline() const {
  if (!seeding_) return kNever;
  const bool is_handing_out = seeding_->placement.lacking().size() > 0;
  return std::min(seeding_->placement.deadline(), is_handing_out ? seeding_->uplink.deadline() : kNever);
}

}  // namespace freshet::swarm
