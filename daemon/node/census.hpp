#pragma once

#include "daemon/node/neighbourhood.hpp"
#include "daemon/node/roster.hpp"

namespace freshet::node {

// Lets a seed follow receivers that are not its neighbours: it asks those that are to report on theirs.
// Reports are sent only on change, so a swarm at rest is silent.
class Census {
 public:
  // Empty until the peer has the header.
  using BlocksOf = std::function<std::optional<std::uint64_t>(PeerId)>;

  Census(Host& host, const Neighbourhood& neighbours, bool is_watching, BlocksOf blocks_of);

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
  void tick();

  Host& host_;
  const Neighbourhood& neighbours_;
  bool is_watching_;
  BlocksOf blocks_of_;
  Roster roster_;
  std::set<PeerId> watchers_;
  std::map<PeerId, std::uint64_t> reported_;
  std::map<NodeId, net::Progress> news_;
  std::map<PeerId, Instant> reports_paid_until_;
  std::unique_ptr<Alarm> timer_;
};

}  // namespace freshet::node
