// What the parts of one engine share.
#pragma once

#include "daemon/base/peer_map.hpp"
#include "daemon/swarm/config.hpp"
#include "daemon/swarm/outbox.hpp"
#include "daemon/swarm/peer_holdings.hpp"

namespace freshet::swarm {

// No request times out sooner. As in TCP (RFC 6298), since a shorter wait mistakes a busy peer for a dead
// one.
inline constexpr Duration kMinTimeout = std::chrono::seconds(1);
// As the four deviations of RFC 6298, taking a latency to vary by as much as itself.
inline constexpr int kLatenciesPerTimeout = 4;

// Between equals, so many runs in a row go one way once in 4,096 times.
inline constexpr double kMaxUnreturned = 12;

struct Neighbour {
  [[nodiscard]] bool wants(Generation generation) const {
    return takes_offers() && raw(generation) < state.ready_generations && !holdings.is_whole(generation);
  }
  [[nodiscard]] bool takes_offers() const { return !state.is_complete && !is_selective; }
  // Enough good packets in a row that an ID made for one lie does not have them.
  [[nodiscard]] bool is_proven() const { return good_packets >= 4; }
  // An ID costs nothing, so a host's further ones get nothing on trust.
  [[nodiscard]] bool is_idle_further_id() const { return shares_host && good_packets == 0; }
  [[nodiscard]] bool gives_back() const {
    return !is_idle_further_id() && unreturned < kMaxUnreturned * static_cast<double>(1 + good_packets);
  }

  NodeId node;
  Endpoint address;  // Only to name it in a ban.
  ZoneId zone{};
  PeerHoldings holdings;
  Outbox outbox;
  PeerState state;
  Instant last_news{};           // When it came, or last announced something.
  std::size_t good_packets = 0;  // From it, since a request to it last failed.
  double unreturned = 0;         // Runs to it, since the last good packet from it.
  bool is_snubbed = false;       // A request to it has timed out, and is still open.
  bool is_selective = false;     // It has said so, and cannot take that back.
  bool came_whole = false;       // It had everything when we met it.
  bool shares_host = false;      // Another neighbour had its address first.
  bool is_isolated = false;      // For a seed: what it uploads does not reach most of the others.
  bool is_shown = false;         // It has been told what we hold, and may ask for it.
};

// The inventory has more of a generation than before.
struct Gain {
  Generation generation{};
  PeerId from{};                     // 0 for what was decoded, or found on disk.
  std::optional<std::size_t> block;  // A source block that can now be passed on.
  bool is_mixable = false;           // A packet has passed its check.
  bool is_from_group = false;
};

struct State {
  Config config;
  manifest::Geometry geometry;
  Inventory inventory;
  Rng rng;
  Counters counters;
  PeerMap<Neighbour> neighbours;
  Instant now{};
  std::vector<Gain> gains;  // These two since the last poll.
  std::vector<Action> actions;
};

}  // namespace freshet::swarm
