// Whom a peer connects to when the swarm has several zones. It does no I/O.
//
// Peers keep to their own zone, but for its gateways: the few with the lowest names. Those connect to each
// other, and to the gateways of the zone upstream. Nobody announces this; each peer works it out from the
// neighbours that it has.
#pragma once

#include "core/util/random.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::peers {

// Enough that one slow or lost gateway costs a quarter of the imports, and few enough to know each other.
inline constexpr std::size_t kGateways = 4;

using protocol::ListedPeer;

bool is_gateway(const ListedPeer& self, std::span<const ListedPeer> neighbours);

// Those of the peers that a gateway would import from.
std::vector<ListedPeer> upstream_links(const ListedPeer& self, std::vector<ListedPeer> peers);

// Those of the candidates that this peer needs as a gateway, or to find out that it is none.
std::vector<ListedPeer> gateway_links(const ListedPeer& self, std::span<const ListedPeer> neighbours,
                                      std::vector<ListedPeer> candidates);

// At most `count` of the known peers: first those that a gateway of the zone needs, then others at random.
std::vector<ListedPeer> choose_listed(std::vector<ListedPeer> known, protocol::ZoneId zone, std::size_t count,
                                      Rng& rng);

}  // namespace freshet::peers
