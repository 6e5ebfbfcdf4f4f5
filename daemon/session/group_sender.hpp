#pragma once

#include "daemon/dataplane/packet_work.hpp"
#include "daemon/multicast/carousel.hpp"
#include "daemon/multicast/transmitter.hpp"
#include "daemon/peers/peer_manager.hpp"
#include "daemon/session/uplink_choice.hpp"
#include "daemon/status/share_status.hpp"
#include "daemon/swarm/engine.hpp"

namespace freshet::session {

// A seed's multicast: one stream on each network where it has neighbours. Only those report, so feedback does
// not grow with the room. Everybody else only listens. For the network thread only.
class GroupSender {
 public:
  GroupSender(net::Host& host, const manifest::Ticket& ticket, const manifest::Geometry& geometry,
              peers::PeerManager& neighbours, std::weak_ptr<dataplane::PacketWork> work);

  void invite(PeerId peer);
  void invite_guest(net::Connection& guest);
  void on_left(PeerId peer);
  void on_report(PeerId peer, const protocol::GroupReport& report);

  // Keeps the streams fed, and the engine's offers back meanwhile. Returns when to call again.
  Instant advance(swarm::Engine& engine);

  [[nodiscard]] status::MulticastStatus status() const;
  // What it loses, if the datagrams reach it.
  [[nodiscard]] std::optional<double> loss_of(PeerId peer) const;

 private:
  struct Stream {
    net::Network network;
    protocol::GroupStream name;
    multicast::Layout layout;
    std::shared_ptr<multicast::Transmitter> transmitter;
    swarm::Throttle throttle;
    std::unique_ptr<net::GroupHandle> socket;  // These two while it has members.
    std::optional<multicast::Carousel> carousel;
    std::optional<multicast::Batch> throttled;
    multicast::Transmitter::Status status;
    Instant opened{};
    bool is_exhausted = false;  // The carousel had nothing more when it was last asked.
  };

  Stream* stream_to(const Endpoint& listener);
  void open(Stream& stream);
  void account(Stream& stream);
  void feed(Stream& stream, const swarm::Engine& engine);
  void choose_replaceable(const swarm::Engine& engine);

  net::Host& host_;
  manifest::Ticket ticket_;
  manifest::Geometry geometry_;

  peers::PeerManager& neighbours_;
  std::weak_ptr<dataplane::PacketWork> work_;
  std::map<std::uint32_t, Stream> streams_;  // By interface.
  PeerMap<Stream*> invited_;
  UplinkChoice uplink_;
  Instant last_left_{};
  Meter sent_;
  std::uint64_t repair_bytes_ = 0;
  bool has_warned_ = false;
};

}  // namespace freshet::session
