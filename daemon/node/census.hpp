#pragma once

#include "daemon/node/neighbourhood.hpp"
#include "daemon/node/roster.hpp"

namespace freshet::node {

// Lets a seed follow receivers that are not its neighbours: it asks those that are to report on theirs.
// Reports are sent only on change, so a swarm at rest is silent but for probes.
class Census {
 public:
  // Empty until the peer has the header.
  using BlocksOf = std::function<std::optional<std::uint64_t>(PeerId)>;

  // Only a seed, which knows `whole_blocks`, has receivers to watch.
  struct Watch {
    Roster::Entries receivers;
    std::uint64_t whole_blocks = 0;
  };

  Census(Host& host, Neighbourhood& neighbours, std::optional<Watch> watch, BlocksOf blocks_of);

  void on_joined(PeerId peer);
  // Before the engine forgets it.
  void on_left(PeerId peer, const net::PeerInfo& info);
  void on_banned(const NodeId& node) { roster_.forget(node); }
  void on_watch(PeerId watcher);
  void on_report(PeerId from, const net::ProgressReport& report);

  // The connection is of use even when no packet is.
  [[nodiscard]] bool needs(PeerId peer) const { return is_watching_ || watchers_.contains(peer); }
  [[nodiscard]] const Roster& roster() const { return roster_; }

 private:
  void note(PeerId peer, const net::PeerInfo& info);
  void probe(const NodeId& node);
  void tick();

  Host& host_;
  Neighbourhood& neighbours_;
  bool is_watching_;
  std::uint64_t whole_blocks_;
  BlocksOf blocks_of_;
  Roster roster_;
  std::set<PeerId> watchers_;
  std::map<PeerId, std::uint64_t> reported_;
  std::map<NodeId, net::Progress> news_;
  std::map<PeerId, Instant> reports_paid_until_;
  std::unique_ptr<Alarm> timer_;
};

}  // namespace freshet::node
