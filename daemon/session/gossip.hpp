#pragma once

#include "daemon/peers/peer_manager.hpp"

namespace freshet::session {

// A swarm that carries messages and no blocks. For the network thread only.
class Gossip : protected peers::PeerManager::Listener {
 protected:
  Gossip(net::Host& host, const manifest::Ticket& ticket, std::span<const HostPort> hints);

  // An InvalidData thrown from here ends the peer's connection.
  virtual void on_message(PeerId peer, protocol::Control message) = 0;
  virtual void on_tick() = 0;  // At least once a second.

  void tick_soon() { timer_->wake_soon(); }
  void broadcast(const protocol::Control& message, std::optional<PeerId> except = {}) const;
  [[nodiscard]] peers::PeerManager& neighbours() { return neighbours_; }
  [[nodiscard]] const peers::PeerManager& neighbours() const { return neighbours_; }

 private:
  [[nodiscard]] peers::PeerManager::Use use_of(PeerId /*peer*/) const final {
    return peers::PeerManager::Use::kPackets;
  }
  [[nodiscard]] Duration usual_latency() const final { return {}; }
  void on_packet_sent(PeerId /*peer*/, RequestId /*request*/, std::size_t /*payload_bytes*/) final {}
  void on_packet_returned(PeerId /*peer*/, RequestId /*request*/, BlockIndex /*block*/) final {}
  void on_closed(PeerId peer, const std::string& reason) final { neighbours_.drop(peer, reason); }

  void on_control(PeerId peer, protocol::Control message) final;
  void tick();

  net::Host& machine_;
  peers::PeerManager neighbours_;
  std::unique_ptr<net::Timer> timer_;
};

}  // namespace freshet::session
