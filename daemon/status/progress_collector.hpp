#pragma once

#include "daemon/peers/peer_manager.hpp"
#include "daemon/status/progress_table.hpp"

namespace freshet::status {

// Lets a seed follow receivers that are not its neighbours: it asks those that are to report on theirs.
// Reports are sent only on change, so a swarm at rest is silent but for probes.
class ProgressCollector {
 public:
  // Empty until the peer has the header.
  using BlocksOf = std::function<std::optional<std::uint64_t>(PeerId)>;

  // Only a seed, which knows `whole_blocks`, has receivers to watch.
  struct Watch {
    ProgressTable::Entries receivers;
    std::uint64_t whole_blocks = 0;
  };

  ProgressCollector(net::Host& host, peers::PeerManager& neighbours, std::optional<Watch> watch,
                    BlocksOf blocks_of);

  void on_joined(PeerId peer);
  // Before the engine forgets it.
  void on_left(PeerId peer, const net::PeerInfo& info);
  void on_banned(const NodeId& node) { table_.forget(node); }
  void on_watch(PeerId watcher);
  void on_report(PeerId from, const protocol::ProgressReport& report);

  // The connection is of use even when no packet is.
  [[nodiscard]] bool needs(PeerId peer) const { return is_watching_ || watchers_.contains(peer); }
  [[nodiscard]] const ProgressTable& progress_table() const { return table_; }

 private:
  void note(PeerId peer, const net::PeerInfo& info);
  void probe(const NodeId& node);
  void tick();

  net::Host& host_;
  peers::PeerManager& neighbours_;
  bool is_watching_;
  std::uint64_t whole_blocks_;
  BlocksOf blocks_of_;
  ProgressTable table_;
  std::map<PeerId, Instant> joined_;
  std::set<PeerId> watchers_;
  std::map<PeerId, std::uint64_t> reported_;
  std::map<NodeId, protocol::Progress> news_;
  std::map<PeerId, Instant> reports_paid_until_;
  std::unique_ptr<net::Timer> timer_;
};

}  // namespace freshet::status
