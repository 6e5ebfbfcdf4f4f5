#include "daemon/swarm/downlink.hpp"

#include <ranges>

namespace freshet::swarm {
namespace {

// Enough that the link stays busy while most of the givers have a queue of their own.
constexpr std::size_t kMinWindow = 3;
constexpr std::size_t kExtraPerLag = 2;
constexpr std::size_t kOffersCompared = 8;
constexpr Duration kCatchUpTime = std::chrono::milliseconds(200);  // Of deliveries at the most,
constexpr std::size_t kCatchUpOnSlowLinks = 8;                     // or so many packets.

// In units of the usual latency. The first rest outlasts the spread of a seed's last packets.
constexpr int kFirstSpareRest = 8;
constexpr int kMaxSpareRest = 32;

}  // namespace

Downlink::Downlink() : flow_(kMinWindow) {}

void Downlink::add_giver(PeerId peer, const NodeId& node) {
  givers_.add(peer, Giver{node});
  flow_.add_path(peer);
}

void Downlink::remove_giver(PeerId peer) {
  givers_.erase(peer);
  flow_.remove_path(peer);
}

void Downlink::on_offer(Instant now, PeerId peer, Offer offer) {
  Giver& giver = givers_.at(peer);
  if (offer.kind == OfferKind::kSpare && giver.spare_due == kNever) {
    giver.spare_rest = kFirstSpareRest * flow_.usual_latency();
    giver.spare_due = now + giver.spare_rest;
  }
  const auto is_paced = [](const Offer& other) { return is_paced_by_seed(other.kind); };
  const auto place =
      is_paced(offer) ? std::ranges::partition_point(giver.waiting, is_paced) : giver.waiting.end();
  giver.waiting.insert(place, std::move(offer));
}

void Downlink::on_accepted(Instant now, PeerId peer, OfferKind kind) {
  Giver& giver = givers_.at(peer);
  giver.last_turn = now;
  if (kind == OfferKind::kSpare) giver.spare_due = now + giver.spare_rest;
  flow_.on_started(now, peer);
}

// If a seed's spare packets come no sooner than other givers' do, it is this downlink that they all wait
// for, and the seed may as well be left alone. If they come sooner, the others' uplinks are the limit.
void Downlink::on_delivered(Instant now, PeerId peer, OfferKind kind) {
  delivered_lately_.note(now);
  const Duration usual = flow_.usual_latency();
  const Duration latency = flow_.on_delivered(now, peer);
  if (kind == OfferKind::kPlain) peers_latency_ += (latency - peers_latency_) / 16;
  if (kind != OfferKind::kSpare) return;
  Giver& giver = givers_.at(peer);
  giver.spare_rest = latency < peers_latency_ * 7 / 10
                         ? giver.spare_rest / 4
                         : std::min(2 * giver.spare_rest + usual / 8, kMaxSpareRest * usual);
  giver.spare_due = giver.last_turn + giver.spare_rest;
}

void Downlink::advance(Instant now) {
  flow_.advance(now);
  delivered_lately_.forget_before(now - kCatchUpTime);
}

bool Downlink::is_resting(Instant now, PeerId peer, const Giver& giver) const {
  return now < giver.spare_due && flow_.is_busy_without(peer);
}

// Offers pile up at a peer that is falling behind. Perhaps its answers queue behind its own uploads, and then
// a wider window helps; if not, it only moves the wait from here to the link.
std::size_t Downlink::catch_up_window() const {
  std::size_t standing = 0;
  for (const auto& [peer, giver] : givers_) standing += std::min(giver.waiting.size(), kOffersCompared);
  const std::size_t most = kOffersCompared * std::max<std::size_t>(givers_.size(), 1);
  const std::size_t usual = most * 2 / 5;
  if (standing <= usual) return 0;
  return std::max(delivered_lately_.count(), std::min(kCatchUpOnSlowLinks, flow_.deliveries())) *
         (standing - usual) / (most - usual);
}

// Than the peers, rounded down.
std::size_t Downlink::times_quicker(PeerId seed) const {
  const Duration latency = flow_.latency(seed);
  return latency == Duration{} ? 0 : std::min<std::size_t>(peers_latency_ / latency, kOffersCompared);
}

// Givers take turns by when their next packet would be due, so a quick one has many and a slow one some.
std::optional<PeerId> Downlink::next_giver(Instant now, std::size_t most_promises) const {
  const std::size_t catch_up = catch_up_window();
  const std::size_t extra = catch_up > 0 ? catch_up : kExtraPerLag * lag_;
  const bool has_room = flow_.has_room(extra, extra / 4);
  std::optional<PeerId> best;
  Instant earliest = kNever;
  for (const auto& [peer, giver] : givers_) {
    if (giver.waiting.empty() || !giver.promises.has_room(now, most_promises)) continue;
    // The seed paces these itself, and the whole swarm waits for them.
    if (is_paced_by_seed(giver.waiting.front().kind)) return peer;
    // A seed that is quicker than the peers is not kept waiting by them.
    const bool is_spare = giver.waiting.front().kind == OfferKind::kSpare;
    const std::size_t path_extra = is_spare ? catch_up / 2 + times_quicker(peer) : extra / 4;
    if (!flow_.has_room_on(peer, path_extra) ||
        (is_spare ? is_resting(now, peer, giver) : !has_room && !flow_.is_neglected(peer)))
      continue;
    const Instant due = giver.last_turn + flow_.latency(peer) * static_cast<int>(flow_.under_way(peer) + 1);
    if (due < earliest) std::tie(best, earliest) = std::pair(peer, due);
  }
  return best;
}

std::size_t Downlink::times_offered(const Offer& offer) const {
  const auto is_same = [&](const Offer& other) {
    return other.generation == offer.generation && other.vector == offer.vector;
  };
  std::size_t times = 0;
  for (const auto& [peer, giver] : givers_) {
    times += std::ranges::count_if(giver.waiting | std::views::take(kOffersCompared), is_same);
  }
  return times;
}

// What others offer too is left for them, so that every giver stays useful.
Offer Downlink::take_offer(PeerId peer) {
  std::vector<Offer>& waiting = givers_.at(peer).waiting;
  std::size_t best = 0;
  std::size_t fewest = is_paced_by_seed(waiting.front().kind) ? 1 : times_offered(waiting.front());
  for (std::size_t i = 1; i < std::min(kOffersCompared, waiting.size()) && fewest > 1; ++i) {
    if (const std::size_t times = times_offered(waiting[i]); times < fewest) {
      std::tie(best, fewest) = std::pair(i, times);
    }
  }
  Offer offer = std::move(waiting[best]);
  waiting.erase(waiting.begin() + static_cast<std::ptrdiff_t>(best));
  return offer;
}

Instant Downlink::deadline(Instant now, bool watch_for_lateness) const {
  Instant earliest = kNever;
  for (const auto& [peer, giver] : givers_) {
    earliest = std::min(earliest, giver.promises.deadline(now));
    if (giver.waiting.empty()) continue;
    watch_for_lateness = true;
    if (giver.spare_due > now) earliest = std::min(earliest, giver.spare_due);
  }
  return watch_for_lateness ? std::min(earliest, flow_.deadline()) : earliest;
}

}  // namespace freshet::swarm
