#pragma once

#include "daemon/swarm/state.hpp"

namespace freshet::swarm {

// Who has lately uploaded to whom, as a seed's neighbours tell it. Liars can credit each other, but they
// cannot make an honest peer credit them. So what a minority keeps to itself is never seen to reach the
// majority.
class CreditGraph {
 public:
  // Time is counted in the seed's offers.
  void on_credit(PeerId witness, PeerId uploader, std::uint64_t now);
  void remove_peer(PeerId peer);

  // Sets `is_isolated` for those whose uploads since then have not reached most hosts, directly or through
  // others. Where nobody's have, as in a sparse swarm, it is set for none.
  void mark_isolated(PeerMap<Neighbour>& neighbours, std::uint64_t since) const;

 private:
  PeerMap<PeerMap<std::uint64_t>> last_credits_;  // By uploader, and then by witness.
};

}  // namespace freshet::swarm
