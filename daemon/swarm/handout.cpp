#include "daemon/swarm/handout.hpp"

namespace freshet::swarm {
namespace {

// A seed's uplink must never wait for an answer: the swarm cannot make up for that time.
constexpr std::size_t kMinSeedWindow = 3;
constexpr std::size_t kMaxExtraSeedWindow = 4;
constexpr std::size_t kTakersPerExtraPacket = 4;  // In a large swarm their downlinks have longer queues.
// In a swarm that keeps up, every peer has what the seed issued this many packets ago.
constexpr std::size_t kPacketsSpreading = 96;

}  // namespace

Handout::Handout(const manifest::Manifest& manifest, const Inventory& inventory, const Takers& takers,
                 Chooser& chooser, const Config& config, Rng& rng)
    : geometry_(manifest.geometry()),
      inventory_(inventory),
      takers_(takers),
      chooser_(chooser),
      placement_(manifest, takers),
      uplink_(kMinSeedWindow) {
  if (!config.losses_to_survive) return;
  durability_.emplace(manifest, takers, *config.losses_to_survive);
  next_point_ = rng.next();
}

void Handout::add_taker(PeerId peer, const NodeId& node) {
  placement_.add_taker(peer, node);
  if (durability_) durability_->add_keeper(peer, node);
  uplink_.add_path(peer);
  receipts_[peer];
}

void Handout::remove_taker(PeerId peer) {
  for (const auto& [id, offer] : takers_.at(peer).open) {
    if (offer.kind == OfferKind::kFirstCopy) placement_.on_refused(peer, offer.choice);
  }
  placement_.remove_taker(peer);
  if (durability_) durability_->remove_keeper(peer);
  uplink_.remove_path(peer);
  receipts_.erase(peer);
}

void Handout::on_answer(Instant now, PeerId peer, const Answer& answer, const OpenOffer& offer) {
  if (!is_paced_by_seed(offer.kind)) {
    if (answer.accepted) uplink_.on_started(now, peer);
    return;
  }
  uplink_.on_round_trip(peer, now - offer.since);
  if (answer.accepted) return;
  uplink_.on_cancelled(peer, 1);
  if (durability_) {
    durability_->on_cancelled(peer, answer.id);
  } else {
    placement_.on_refused(peer, offer.choice);
  }
}

void Handout::on_sent(Instant now, PeerId peer) {
  ++receipts_.at(peer).awaited;
  match_receipts(now, peer);
}

void Handout::on_retracted(PeerId peer, OfferId offer) {
  uplink_.on_cancelled(peer, 1);
  if (durability_) durability_->on_cancelled(peer, offer);
}

void Handout::on_report(Instant now, PeerId peer, const Update& update) {
  Receipts& receipts = receipts_.at(peer);
  receipts.early += update.receipts;
  match_receipts(now, peer);
  receipts.early = std::min(receipts.early, kMaxOpenOffers);  // No more can be about to leave.
  placement_.on_report(now, peer);
  placement_.on_thanks(peer, update.thanks);
  if (durability_) durability_->on_report(now, peer, update);
}

// A receipt counts only for a payload that has left.
void Handout::match_receipts(Instant now, PeerId peer) {
  for (Receipts& receipts = receipts_.at(peer); receipts.early > 0 && receipts.awaited > 0;
       --receipts.early) {
    --receipts.awaited;
    uplink_.on_delivered(now, peer);
  }
}

// At first the window is small, so that the first packets arrive soon and can be passed on.
std::size_t Handout::extra_window() const {
  return std::min(std::max(kMaxExtraSeedWindow, takers_.size() / kTakersPerExtraPacket),
                  uplink_.deliveries() / 4);
}

void Handout::make_offers(Instant now, std::vector<PeerId> in_need, Desk& desk) {
  placement_.advance(now);
  uplink_.advance(now);
  if (durability_) {
    offer_deposits(now, std::move(in_need), desk);
    return;
  }
  std::vector<PeerId> sated = offer_first_copies(now, in_need, desk);
  if (!placement_.has_issued_everything()) {
    // The bottleneck may be beyond our interface, so only what should have spread long ago is offered.
    const auto spreading =
        static_cast<std::uint32_t>(ceil_div(kPacketsSpreading, geometry_.generation_blocks));
    if (is_uplink_underused_ && newest_issued_ > spreading)
      desk.offer_spares(in_need, newest_issued_ - spreading);
    in_need = std::move(sated);
  }
  desk.offer_spares(std::move(in_need), geometry_.generations());
}

// Returns the takers that have all that the swarm lacks.
std::vector<PeerId> Handout::offer_first_copies(Instant now, std::vector<PeerId> takers, Desk& desk) {
  const std::size_t extra = extra_window();
  std::vector<PeerId> sated;
  while (placement_.lacking().size() > 0) {
    const auto is_full = [&](PeerId peer) {
      return !uplink_.has_room_on(peer, extra / 2) || !desk.has_room_for(peer);
    };
    const auto best = std::ranges::min_element(
        takers, {}, [&](PeerId peer) { return std::pair(is_full(peer), placement_.priority(peer)); });
    if (best == takers.end() || is_full(*best)) break;
    // It is worth waiting for a better taker, unless the uplink would run dry.
    const bool is_second_best = std::ranges::any_of(takers, [&](PeerId peer) {
      return !uplink_.is_late(peer) && placement_.priority(peer) < placement_.priority(*best);
    });
    const bool has_room =
        is_second_best ? uplink_.has_room(0, extra / 2) : uplink_.has_room(extra, extra / 2);
    if (!has_room && (!uplink_.is_neglected(*best) || placement_.priority(*best).next_placed > now)) break;
    if (const std::optional<Choice> choice = choose_first_copy(now, takers_.at(*best))) {
      desk.offer(*best, *choice, OfferKind::kFirstCopy);
      placement_.on_offered(now, *best, *choice);
      uplink_.on_started(now, *best);
      newest_issued_ = std::max(newest_issued_, raw(choice->generation));
    } else {
      sated.push_back(*best);
      takers.erase(best);
    }
  }
  return sated;
}

std::optional<Choice> Handout::choose_first_copy(Instant now, const Taker& taker) {
  int tried = 0;
  for (auto g = placement_.lacking().first();
       g && taker.view.is_ready_for(*g) && tried < Chooser::kGenerationsCompared;
       g = placement_.lacking().after(*g)) {
    const std::optional<Choice> choice = chooser_.choose_in(taker, *g);
    // What is claimed before we have issued it has come from another seed.
    const bool is_supplied =
        choice && !placement_.is_reissue(*g) && (!choice->is_news || placement_.is_claimed_in_full(*g));
    if (is_supplied || inventory_.stock(*g).sendable.none() || placement_.is_spread(*g)) {
      placement_.waive(now, *g);
    } else if (choice) {
      return choice;
    } else {
      ++tried;
    }
  }
  return std::nullopt;
}

// The neighbour that has had the fewest goes first, so that all stay level.
void Handout::offer_deposits(Instant now, std::vector<PeerId> takers, Desk& desk) {
  durability_->advance(now);
  const std::size_t extra = extra_window();
  while (!takers.empty()) {
    const auto next =
        std::ranges::min_element(takers, {}, [&](PeerId peer) { return takers_.at(peer).offers_made; });
    const bool has_room =
        (uplink_.has_room(extra + takers_.size(), extra / 2) || uplink_.is_neglected(*next)) &&
        uplink_.has_room_on(*next, extra / 2) && desk.has_room_for(*next);
    const std::optional<Generation> generation = has_room ? durability_->choose(*next) : std::nullopt;
    if (!generation || !inventory_.stock(*generation).whole) {
      takers.erase(next);
      continue;
    }
    const OfferId offer =
        desk.offer(*next, {.generation = *generation, .point = next_point_++}, OfferKind::kDeposit);
    durability_->on_offered(*next, offer, *generation);
    uplink_.on_started(now, *next);
  }
}

Instant Handout::deadline() const {
  if (durability_) return std::min(durability_->deadline(), uplink_.deadline());
  return std::min(placement_.deadline(), placement_.lacking().size() > 0 ? uplink_.deadline() : kNever);
}

std::optional<Safety> Handout::safety() const {
  return durability_ ? std::optional(durability_->safety()) : std::nullopt;
}

}  // namespace freshet::swarm
