// What the sending half of the engine knows of each neighbour.
#pragma once

#include <map>
#include <optional>

#include "daemon/base/peer_map.hpp"
#include "daemon/swarm/actions.hpp"
#include "daemon/swarm/peer_view.hpp"
#include "daemon/swarm/send_window.hpp"

namespace freshet::swarm {

// A packet that is worth offering.
struct Choice {
  Generation generation{};
  std::optional<std::size_t> source;   // Or else a combination.
  std::size_t holders = 0;             // Neighbours that claim the block or were offered it, counted up to 3.
  bool is_news = false;                // No neighbour claims it.
  std::optional<std::uint64_t> point;  // For a deposit, whose weights are the powers of this.
};

struct OpenOffer {
  Choice choice;
  OfferKind kind = OfferKind::kPlain;
  EncodePlan plan;
  std::size_t mixable_rank = 0;
  Instant since{};  // When it was made, or accepted.
  bool accepted = false;
};

struct Taker {
  PeerView view;
  GenerationSet candidates;  // Where an offer may be worth making; pruned as they are tried.
  std::map<OfferId, OpenOffer> open;
  SendWindow window;
  RecentEvents unsent;   // When each accepted offer was.
  Duration send_time{};  // From then to the socket, smoothed.
  std::uint32_t offers_made = 0;
  std::size_t unanswered = 0;
  // These two are since it last gave, or credibly offered, anything of use.
  std::size_t unrequited = 0;
  bool has_held_news = false;
  Duration upload_time{};  // By its own word, to a seed.
};

using Takers = PeerMap<Taker>;

}  // namespace freshet::swarm
