#pragma once

#include "daemon/peers/peer_manager.hpp"

namespace freshet::status {

// Carries reports of progress to the node that watches, however far away it is. Each node tells its
// neighbours how many hops that is, and sends its reports, and those that it is sent, to the nearest.
class ReportRelay {
 public:
  // `on_new_route` is called when earlier reports may have been lost, or were never wanted.
  ReportRelay(net::Host& host, peers::PeerManager& neighbours, bool is_watcher,
              std::function<void()> on_new_route);

  void on_joined(PeerId peer);
  void on_left(PeerId peer);
  void on_watch(PeerId peer, protocol::WatchRequest request);
  // A relay passes it on. The watcher gets it back, unless the peer floods.
  protocol::ProgressReport on_report(PeerId from, protocol::ProgressReport report);

  // It replaces one of the same node that is still waiting. Without a route it is dropped.
  void send(protocol::Progress progress);

  [[nodiscard]] bool has_route() const { return hops_ < protocol::WatchRequest::kNoRoute; }
  [[nodiscard]] bool is_beside_watcher() const { return hops_ == 1; }
  [[nodiscard]] bool needs(PeerId peer) const;  // Reports travel on that connection.

 private:
  struct Neighbour {
    std::uint32_t hops = protocol::WatchRequest::kNoRoute;  // As it last said.
    std::uint32_t told = protocol::WatchRequest::kNoRoute;
    std::optional<Instant> reports_paid_until;  // Once it has sent one.
  };

  void choose_route();
  void flush_soon();
  void flush();

  net::Host& host_;
  peers::PeerManager& neighbours_;
  std::function<void()> on_new_route_;
  std::uint32_t hops_;
  std::optional<PeerId> next_hop_;
  std::map<PeerId, Neighbour> known_;
  std::map<NodeId, protocol::Progress> waiting_;
  Instant next_flush_{};
  std::unique_ptr<net::Timer> timer_;
};

}  // namespace freshet::status
