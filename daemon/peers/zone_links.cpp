#include "daemon/peers/zone_links.hpp"

namespace freshet::peers {
namespace {

using Peers = std::vector<ListedPeer>;

// Moves out the first kGateways of the peers that `is_wanted`: those nearest upstream, and of those the
// lowest.
template <class Predicate>
Peers take_best(Peers& peers, protocol::ZoneId zone, Predicate is_wanted) {
  const auto end = std::partition(peers.begin(), peers.end(), is_wanted);
  const auto last = peers.begin() + std::min<std::ptrdiff_t>(kGateways, end - peers.begin());
  std::ranges::partial_sort(peers.begin(), last, end, {}, [zone](const ListedPeer& peer) {
    return std::pair(protocol::upstream_distance(zone, peer.zone), peer.name);
  });
  Peers best(peers.begin(), last);
  peers.erase(peers.begin(), last);
  return best;
}

bool outranks(const ListedPeer& peer, const ListedPeer& self) {
  return peer.zone == self.zone && peer.name < self.name;
}

bool is_elsewhere(const ListedPeer& peer, protocol::ZoneId zone) {
  return peer.zone != zone && peer.zone != protocol::ZoneId{};
}

std::size_t count_ahead(const ListedPeer& self, std::span<const ListedPeer> neighbours) {
  return std::ranges::count_if(neighbours, [&](const ListedPeer& peer) { return outranks(peer, self); });
}

}  // namespace

bool is_gateway(const ListedPeer& self, std::span<const ListedPeer> neighbours) {
  return count_ahead(self, neighbours) < kGateways;
}

Peers upstream_links(const ListedPeer& self, Peers peers) {
  return take_best(peers, self.zone, [&](const ListedPeer& peer) { return is_elsewhere(peer, self.zone); });
}

Peers gateway_links(const ListedPeer& self, std::span<const ListedPeer> neighbours, Peers candidates) {
  const std::size_t ahead = count_ahead(self, neighbours);
  Peers known = candidates;
  known.insert(known.end(), neighbours.begin(), neighbours.end());
  Peers upstream = upstream_links(self, known);
  if (ahead >= kGateways || upstream.empty()) return {};
  // Those just ahead of us, or every peer would dial the same few.
  std::erase_if(candidates, [&](const ListedPeer& peer) { return !outranks(peer, self); });
  std::ranges::sort(candidates, std::greater{}, &ListedPeer::name);
  candidates.resize(std::min(candidates.size(), kGateways - ahead));
  if (ahead + candidates.size() == kGateways) return candidates;
  // The gateways behind us, and the one whose place we take, may not hear of us in any other way.
  Peers mates = take_best(known, self.zone, [&](const ListedPeer& peer) { return peer.zone == self.zone; });
  std::erase_if(mates, [&](const ListedPeer& peer) { return outranks(peer, self); });
  for (const Peers* links : {&mates, &upstream}) {
    std::ranges::copy_if(*links, std::back_inserter(candidates),
                         [&](const ListedPeer& peer) { return std::ranges::count(neighbours, peer) == 0; });
  }
  return candidates;
}

Peers choose_listed(Peers known, protocol::ZoneId zone, std::size_t count, Rng& rng) {
  const auto is_mate = [zone](const ListedPeer& peer) { return peer.zone == zone; };
  Peers listed = take_best(known, zone, [zone](const ListedPeer& peer) { return is_elsewhere(peer, zone); });
  const auto add = [&](const Peers& more) { listed.insert(listed.end(), more.begin(), more.end()); };
  if (!listed.empty()) add(take_best(known, zone, is_mate));
  // At random, so that the swarm's links spread evenly.
  const auto others = std::partition(known.begin(), known.end(), is_mate);
  add(rng.sample(Peers(known.begin(), others), count - listed.size()));
  add(rng.sample(Peers(others, known.end()), count - listed.size()));
  return listed;
}

}  // namespace freshet::peers
