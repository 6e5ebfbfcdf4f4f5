#include "daemon/swarm/outbox.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

constexpr Duration kClaimDelay = 400ms;
constexpr Duration kManyClaimsDelay = 60ms;

// So many of a kind are worth a message of their own.
constexpr std::size_t kManyOffers = 3;
constexpr std::size_t kManyRefusals = 4;
constexpr std::size_t kManyClaims = 8;

// Takes the offers that fit one update.
std::vector<Offer> take_offers(std::vector<Offer>& offers) {
  std::size_t coefficients = 0;
  const auto end = std::ranges::find_if(offers, [&](const Offer& offer) {
    if (const auto* vector = std::get_if<Coefficients>(&offer.vector)) coefficients += vector->size();
    return coefficients > kMaxOfferedCoefficients;
  });
  std::vector<Offer> taken(std::make_move_iterator(offers.begin()), std::make_move_iterator(end));
  offers.erase(offers.begin(), end);
  return taken;
}

}  // namespace

Outbox::Outbox(Instant now, const Inventory& inventory) {
  if (inventory.is_complete()) return;
  for (auto g = inventory.whole().first(); g; g = inventory.whole().after(*g)) note_claim(now, *g, false);
  for (const Generation generation : inventory.unfinished()) note_claim(now, generation, false);
  if (!changed_.empty()) send_by(now);
}

void Outbox::add(Instant now, Offer offer, bool is_urgent) {
  pending_.offers.push_back(std::move(offer));
  send_by(is_urgent || pending_.offers.size() >= kManyOffers ? now : now + std::min(pace_ / 4, kClaimDelay));
}

void Outbox::add(Instant now, Answer answer, bool is_urgent) {
  pending_.answers.push_back(answer);
  send_by(is_urgent || pending_.answers.size() >= kManyRefusals ? now : now + kClaimDelay);
}

void Outbox::add_receipt(Instant now) {
  ++pending_.receipts;
  send_by(now);
}

void Outbox::retract(Instant now, OfferId offer) {
  pending_.retractions.push_back(offer);
  send_by(now);
}

void Outbox::reopen_all(Instant now) {
  pending_.reopen_all = true;
  send_by(now);
}

void Outbox::note_claim(Instant now, Generation generation, bool reopened) {
  auto place = std::ranges::lower_bound(changed_, std::pair(generation, false));
  if (place == changed_.end() || place->first != generation)
    place = changed_.emplace(place, generation, false);
  place->second |= reopened;
  send_by(reopened ? now
                   : now + (++changes_ < kManyClaims ? kClaimDelay
                                                     : std::clamp(pace_, kManyClaimsDelay, kClaimDelay)));
}

std::optional<Update> Outbox::take(Instant now, const Inventory& inventory,
                                   const manifest::Geometry& geometry, bool complete) {
  const bool news = inventory.ready() != told_ready_ || complete != told_complete_;
  if (!news && now < due_) return std::nullopt;

  Update update = std::exchange(pending_, {});
  pending_.offers = std::move(update.offers);
  update.offers = take_offers(pending_.offers);
  if (complete) changed_.clear();
  auto next = changed_.begin();
  for (; next != changed_.end() && update.claims.size() + update.full_runs.size() < kMaxClaimsPerUpdate;
       ++next) {
    const auto [generation, reopened] = *next;
    Claim claim = inventory.describe(generation);
    claim.reopened = reopened;
    if (claim.rank == geometry.blocks_in(generation) && claim.awaited == 0) {
      extend_runs(update.full_runs, generation);
    } else {
      update.claims.push_back(claim);
    }
  }
  changed_.erase(changed_.begin(), next);
  changes_ = 0;
  due_ = changed_.empty() && pending_.offers.empty() ? kNever : now;
  if (inventory.ready() != told_ready_) update.ready_generations = told_ready_ = inventory.ready();
  update.complete = complete && !std::exchange(told_complete_, true);
  return update;
}

}  // namespace freshet::swarm
