#include "daemon/swarm/outbox.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

// Takes the offers that fit one update.
std::vector<Offer> take_offers(std::vector<Offer>& offers) {
  std::size_t coefficients = 0;
  const auto end = std::ranges::find_if(offers, [&](const Offer& offer) {
    if (const auto* vector = std::get_if<Coefficients>(&offer.vector)) coefficients += vector->size();
    return coefficients > protocol::kMaxOfferedCoefficients;
  });
  std::vector<Offer> taken(std::make_move_iterator(offers.begin()), std::make_move_iterator(end));
  offers.erase(offers.begin(), end);
  return taken;
}

// A neighbour that ignores the limit on open requests or offers can have more answers due than fit.
template <class Id>
void keep_excess(std::vector<Id>& sent, std::vector<Id>& kept) {
  if (sent.size() <= kMaxOpenRequests) return;
  kept.assign(sent.begin() + kMaxOpenRequests, sent.end());
  sent.resize(kMaxOpenRequests);
}

}  // namespace

void Outbox::announce(Generation generation, Instant by) {
  changed_.insert(generation);
  due_ = std::min(due_, by);
}

void Outbox::announce_all(const Inventory& inventory) {
  if (inventory.is_complete() && inventory.ready() > 0 && !inventory.has_withdrawn()) {
    urgent().whole_runs.push_back({Generation{0}, inventory.ready()});
    return;
  }
  for (auto g = inventory.whole().first(); g; g = inventory.whole().after(*g)) {
    if (const Stock stock = inventory.stock(*g); stock.whole || stock.sendable.any()) announce(*g, {});
  }
  for (const Generation generation : inventory.unfinished()) announce(generation, {});
}

void Outbox::credit(const NodeId& uploader) {
  std::vector<protocol::Credit>& credits = pending_.credits;
  const auto found = std::ranges::find(credits, protocol::tag_of(uploader), &protocol::Credit::tag);
  if (found != credits.end()) {
    ++found->packets;
  } else if (credits.size() < protocol::kMaxCredits) {
    credits.push_back({protocol::tag_of(uploader), 1});
  }
}

std::optional<Update> Outbox::take(Instant now, const PeerState& state, const Inventory& inventory) {
  if (state == told_ && now < due_) return std::nullopt;
  Update update = std::exchange(pending_, {});
  if (std::exchange(told_, state) != state) update.state = state;
  pending_.offers = std::move(update.offers);
  update.offers = take_offers(pending_.offers);
  keep_excess(update.rejects, pending_.rejects);
  keep_excess(update.declines, pending_.declines);
  while (changed_.size() > 0 &&
         update.holdings.size() + update.whole_runs.size() < protocol::kMaxHoldingsPerUpdate) {
    const Generation generation = *changed_.first();
    changed_.erase(generation);
    if (const std::optional<Holding> holding = inventory.describe(generation)) {
      update.holdings.push_back(*holding);
    } else {
      protocol::extend_runs(update.whole_runs, generation);
    }
  }
  due_ = changed_.size() == 0 && pending_ == Update{} ? kNever : now;
  return update;
}

}  // namespace freshet::swarm
