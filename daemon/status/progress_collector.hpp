#pragma once

#include "daemon/status/progress_table.hpp"
#include "daemon/status/report_relay.hpp"

namespace freshet::status {

// A node that gets multicast says so this often.
inline constexpr Duration kMulticastInterval = std::chrono::seconds(4);

// Lets a seed follow receivers that are not its neighbours: every node reports on its own.
// Reports are sent only on change, so a swarm at rest is silent but for probes.
class ProgressCollector {
 public:
  struct Held {
    std::uint64_t blocks = 0;
    bool is_whole = false;
  };
  // Empty until the peer has the header.
  using BlocksOf = std::function<std::optional<Held>(PeerId)>;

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
  void on_watch(PeerId peer, protocol::WatchRequest request) { relay_.on_watch(peer, request); }
  void on_report(PeerId from, protocol::ProgressReport report);
  void note_own_multicast(std::uint64_t blocks, double loss);

  // The connection is of use even when no packet is.
  [[nodiscard]] bool needs(PeerId peer) const { return relay_.needs(peer); }
  [[nodiscard]] const ProgressTable& progress_table() const { return table_; }

 private:
  struct Reported {
    std::uint64_t blocks;
    Instant time;
  };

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
  std::map<PeerId, Reported> reported_;
  std::optional<Instant> multicast_noted_;
  ReportRelay relay_;
  std::unique_ptr<net::Timer> timer_;
};

}  // namespace freshet::status
