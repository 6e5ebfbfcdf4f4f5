#include "daemon/swarm/supply.hpp"

#include <functional>

namespace freshet::swarm {
namespace {

// A source block is offered in a few bytes, so a neighbour is given plenty to choose from. A vector may take
// a thousand, and is refused more often the longer it stands.
constexpr std::size_t kStandingSources = 8;
constexpr std::size_t kStandingCombinations = 2;

// So a neighbour that accepts and does not read ties up little.
constexpr std::size_t kMaxOpenAtRest = 24;

// A neighbour this far in debt gets only what the uplink can spare. One that merely lags owes nothing.
constexpr std::size_t kMaxUnrequited = 12;

// With this many waiting for the uplink, beyond those that keep it busy, nothing more is offered. A packet in
// the queue of a much-wanted peer is claimed, so no idle peer can supply it.
constexpr std::size_t kMaxQueue = 3;
constexpr Duration kMinSendPatience = std::chrono::milliseconds(100);

bool is_in_debt(const Taker& taker) { return taker.has_held_news && taker.unrequited >= kMaxUnrequited; }

}  // namespace

Supply::Supply(const manifest::Manifest& manifest, const Inventory& inventory, const Config& config, Rng& rng)
    : geometry_(manifest.geometry()),
      inventory_(inventory),
      max_open_offers_(config.outflow_bytes / geometry_.coded_bytes()),
      chooser_(geometry_, inventory, takers_, config.coding, rng) {
  if (config.holds_everything) handout_.emplace(manifest, inventory, takers_, chooser_, config, rng);
}

void Supply::add_peer(PeerId peer, const NodeId& node) {
  Taker taker{PeerView(geometry_), GenerationSet(geometry_.generations())};
  taker.candidates.insert_range(0, inventory_.ready());
  takers_.add(peer, std::move(taker));
  if (handout_) handout_->add_taker(peer, node);
}

void Supply::remove_peer(PeerId peer) {
  if (handout_) handout_->remove_taker(peer);
  open_offers_ -= takers_.at(peer).open.size();
  takers_.erase(peer);
}

void Supply::on_generations_ready(std::uint32_t first, std::uint32_t end) {
  if (!handout_) return;
  handout_->on_generations_ready(first, end);
  for (auto& [peer, taker] : takers_) taker.candidates.insert_range(first, end);
}

void Supply::on_stock_grown(Generation generation) {
  for (auto& [peer, taker] : takers_) {
    if (!taker.view.is_full(generation)) taker.candidates.insert(generation);
  }
}

void Supply::on_helpful(PeerId peer) {
  Taker& taker = takers_.at(peer);
  taker.unrequited = 0;
  taker.has_held_news = false;
}

void Supply::on_received(PeerId peer, Generation generation) {
  Taker* taker = takers_.find(peer);
  if (PeerView::Partial* theirs = taker == nullptr ? nullptr : taker->view.edit(generation))
    ++theirs->overlap;
}

std::optional<Transmit> Supply::on_answer(Instant now, PeerId peer, const Answer& answer) {
  Taker& taker = takers_.at(peer);
  const auto found = taker.open.find(answer.id);
  validate(found != taker.open.end() && !found->second.accepted, "an answer is to no open offer");
  OpenOffer& offer = found->second;
  const Choice choice = offer.choice;
  taker.window.on_answered(now - offer.since);
  --taker.unanswered;
  if (handout_) handout_->on_answer(now, peer, answer, offer);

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
    taker.unsent.note(now);
    offer.accepted = true;
    offer.since = now;
    return Transmit{peer, answer.id, std::move(offer.plan)};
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
    taker.has_held_news = taker.has_held_news || inventory_.may_lack_some_of(claim);
    if (handout_ && taker.view.held_rank(claim.generation) > before) {
      handout_->on_progress(now, claim.generation);
    }
  }
  for (const Run& run : update.full_runs) taker.view.apply(run);
  taker.view.set_ready(update.ready_generations);
  if (update.complete) taker.view.set_complete();
  if (update.reopen_all) {
    taker.view.forget_refusals();
    taker.candidates.insert_range(0, inventory_.ready());
  }
  taker.upload_time = update.upload_time;
  if (handout_) handout_->on_report(now, peer, update);
}

void Supply::on_sent(Instant now, PeerId peer, OfferId offer) {
  Taker& taker = takers_.at(peer);
  const Duration taken = now - taker.open.at(offer).since;
  upload_time_ += (taken - upload_time_) / 8;
  taker.send_time += (taken - taker.send_time) / 2;
  taker.unsent.forget_oldest();
  measure_usual_send_time();
  open_offers_ -= taker.open.erase(offer);
  taker.window.on_sent(now);
  ++taker.unrequited;
  if (handout_) handout_->on_sent(now, peer);
}

void Supply::measure_usual_send_time() {
  std::vector<Duration> times;
  times.reserve(takers_.size());
  for (const auto& [peer, taker] : takers_) times.push_back(taker.send_time);
  const auto middle = times.begin() + (std::ssize(times) - 1) / 2;
  std::ranges::nth_element(times, middle);
  usual_send_time_ = *middle;
}

void Supply::on_retracted(PeerId peer, OfferId offer) {
  open_offers_ -= takers_.at(peer).open.erase(offer);
  takers_.at(peer).unsent.forget_newest(1);
  if (handout_) handout_->on_retracted(peer, offer);
}

std::vector<Supply::Made> Supply::make_offers(Instant now, std::size_t most) {
  round_ = {now, most};
  next_stall_ = kNever;
  std::vector<PeerId> in_need;
  in_need.reserve(takers_.size());
  for (const auto& [peer, taker] : takers_) {
    if (!taker.view.is_complete()) in_need.push_back(peer);
  }
  if (handout_) {
    handout_->make_offers(now, std::move(in_need), *this);
  } else {
    fill_windows(std::move(in_need), geometry_.generations(), OfferKind::kPlain);
  }
  return std::move(round_.made);
}

// The fewest are never denied, so stalled neighbours cannot use up the budget of the others.
bool Supply::has_room_for(PeerId peer) const {
  return round_.made.size() < round_.most &&
         takers_.at(peer).open.size() <
             (open_offers_ < max_open_offers_ ? kMaxOpenOffers : kStandingCombinations);
}

Supply::Load Supply::measure_load() {
  std::size_t queued = 0;
  std::size_t moving = 0;
  std::size_t non_givers = 0;
  bool has_giver_waiting = false;
  for (auto& [peer, taker] : takers_) {
    moving += taker.window.sent_lately(round_.now);
    non_givers += taker.unrequited < kMaxUnrequited ? 0 : 1;
    if (taker.unsent.count() == 0) continue;
    // What waits far longer than is usual waits for its taker, not for our uplink.
    const Instant stalled_at = taker.unsent.oldest() + 3 * usual_send_time_ + kMinSendPatience;
    if (stalled_at <= round_.now) continue;
    next_stall_ = std::min(next_stall_, stalled_at);
    queued += taker.unsent.count();
    has_giver_waiting |= !is_in_debt(taker);
  }
  // A swarm can carry one that never gives, as its seed never takes.
  return {queued >= kMaxQueue + 2 * moving, has_giver_waiting && non_givers > 1};
}

void Supply::fill_windows(std::vector<PeerId> in_turn, std::uint32_t end, OfferKind kind) {
  const Load load = measure_load();
  if (load.is_backlogged && !handout_) return;
  std::erase_if(in_turn, [&](PeerId peer) {
    const Taker& taker = takers_.at(peer);
    return taker.candidates.size() == 0 || (load.shuns_debtors && is_in_debt(taker));
  });
  std::ranges::sort(in_turn);
  std::ranges::rotate(in_turn, std::ranges::upper_bound(in_turn, last_served_));
  const auto try_offer = [&](PeerId peer) {
    Taker& taker = takers_.at(peer);
    // A busy seed shares itself evenly, or the hungriest would crowd out those who lack only what it alone
    // has.
    if (load.is_backlogged && !taker.open.empty()) return false;
    const std::size_t moving = taker.window.sent_lately(round_.now);
    if (!has_room_for(peer) || taker.unanswered >= kStandingSources + moving ||
        taker.open.size() >= kMaxOpenAtRest + 2 * moving)
      return false;
    const std::optional<Choice> choice = chooser_.choose(taker, end);
    if (!choice || (!choice->source && taker.unanswered >= kStandingCombinations + moving)) return false;
    offer(peer, *choice, kind);
    last_served_ = peer;
    return true;
  };
  while (!in_turn.empty()) std::erase_if(in_turn, std::not_fn(try_offer));
}

std::uint64_t Supply::usual_holding() const {
  std::vector<std::uint64_t> holdings;
  for (const auto& [peer, taker] : takers_) holdings.push_back(taker.view.blocks_held());
  if (holdings.empty()) return 0;
  const auto upper_third = holdings.begin() + std::ssize(holdings) * 2 / 3;
  std::ranges::nth_element(holdings, upper_third);
  return *upper_third;
}

OfferId Supply::offer(PeerId peer, const Choice& choice, OfferKind kind) {
  Taker& taker = takers_.at(peer);
  const Stock stock = inventory_.stock(choice.generation);
  OpenOffer open{choice, kind, {}, stock.mixable_rank(), round_.now};
  const OfferId id{taker.offers_made++};
  PeerView::Partial& theirs = *taker.view.edit(choice.generation);
  round_.made.push_back({peer,
                         {id, choice.generation, chooser_.compose(choice, stock, open.plan), kind},
                         choice.is_news || kind != OfferKind::kPlain || theirs.reopened});
  ++theirs.unanswered;
  ++taker.unanswered;
  if (choice.source) theirs.offered.set(*choice.source);
  open_offers_ += taker.open.emplace(id, std::move(open)).second ? 1 : 0;
  return id;
}

}  // namespace freshet::swarm
