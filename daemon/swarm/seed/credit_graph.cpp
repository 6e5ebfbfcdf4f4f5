#include "daemon/swarm/seed/credit_graph.hpp"

#include <bitset>

namespace freshet::swarm {
namespace {

// More than a node has. Any beyond these are not judged.
constexpr std::size_t kMaxJudged = 64;
using NeighbourSet = std::bitset<kMaxJudged>;

}  // namespace

void CreditGraph::on_credit(PeerId witness, PeerId uploader, std::uint64_t now) {
  PeerMap<std::uint64_t>& witnesses =
      last_credits_.contains(uploader) ? last_credits_.at(uploader) : last_credits_.add(uploader);
  (witnesses.contains(witness) ? witnesses.at(witness) : witnesses.add(witness)) = now;
}

void CreditGraph::remove_peer(PeerId peer) {
  last_credits_.erase(peer);
  for (auto& [uploader, witnesses] : last_credits_) witnesses.erase(peer);
}

void CreditGraph::mark_isolated(PeerMap<Neighbour>& neighbours, std::uint64_t since) const {
  const std::span judged(neighbours.begin(), std::min(neighbours.size(), kMaxJudged));
  NeighbourSet voters;
  std::vector<NeighbourSet> reached(judged.size());
  for (std::size_t i = 0; i < judged.size(); ++i) {
    const auto& [peer, neighbour] = judged[i];
    voters[i] = neighbour.takes_offers() && !neighbour.shares_host;
    reached[i].set(i);
    const PeerMap<std::uint64_t>* witnesses = last_credits_.find(peer);
    if (witnesses == nullptr) continue;
    for (const auto& [witness, time] : *witnesses) {
      const auto place = std::ranges::lower_bound(judged, witness, {}, &PeerMap<Neighbour>::Entry::first);
      if (time >= since && place != judged.end()) reached[i].set(place - judged.begin());
    }
  }
  // Warshall's transitive closure.
  for (std::size_t via = 0; via < judged.size(); ++via) {
    for (NeighbourSet& set : reached) {
      if (set[via]) set |= reached[via];
    }
  }
  const auto is_majority = [&voters](const NeighbourSet& set) {
    return 2 * (set & voters).count() > voters.count();
  };
  const bool has_majority = voters.count() > 1 && std::ranges::any_of(reached, is_majority);
  for (std::size_t i = 0; i < judged.size(); ++i)
    judged[i].second.is_isolated = has_majority && !is_majority(reached[i]);
}

}  // namespace freshet::swarm
