#pragma once

#include "daemon/dataplane/jobs.hpp"
#include "daemon/dataplane/peer_payloads.hpp"
#include "daemon/swarm/engine.hpp"

namespace freshet::dataplane {

// Hands a share's packet work to the data threads and the workers, and reports each result to the engine.
class Pipeline {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    [[nodiscard]] virtual net::Connection* connection(PeerId peer) = 0;  // Null when it is gone.
    virtual void on_packet_received(PeerId peer, std::size_t payload_bytes) = 0;
    virtual void on_blocks_withdrawn() = 0;
    virtual void on_engine_event() = 0;
  };

  Pipeline(Jobs& jobs, Backend& backend, const std::shared_ptr<PacketWork>& work, PacketCheck check,
           const manifest::Geometry& geometry, swarm::Engine& engine, Listener& listener);

  // Before requests go to a neighbour, and when it has rejected some.
  void expect(PeerId peer, std::span<const swarm::Request> requests);
  void forget(PeerId peer, std::span<const RequestId> requests);
  void remove_peer(PeerId peer);

  void submit(swarm::Transmit transmit);
  void resubmit(PeerId peer, RequestId request, BlockIndex block);  // One that a data thread did not load.
  void submit(swarm::VerifyAndStore block) { storing_.push(std::move(block)); }
  void submit(swarm::Decode generation) { decoding_.push(std::move(generation)); }
  void submit(swarm::Check batch);
  void submit(swarm::Sync /*order*/);

  // What has come is taking long to store: the disk is slow, or has many names to make.
  [[nodiscard]] bool is_held_up() const;

  // Starts what has gathered. Call it after every engine event.
  void dispatch();

 private:
  struct Peer {
    std::shared_ptr<PeerPayloads> payloads;
    std::vector<net::OutgoingPacket> outgoing;
  };

  [[nodiscard]] Instant now() const { return jobs_.host().now(); }
  Peer* attach(PeerId peer);  // Null when it is gone.
  void on_arrivals(PeerId peer, std::vector<PeerPayloads::Arrival> arrivals);
  void on_made(const swarm::Transmit& transmit, PacketWork::Made made);
  void send_outgoing();

  Jobs& jobs_;
  std::shared_ptr<PacketWork> work_;
  PacketCheck check_;
  manifest::Geometry geometry_;
  swarm::Engine& engine_;
  Listener& listener_;
  std::map<PeerId, Peer> peers_;
  Instant last_arrival_ = now();
  std::shared_ptr<const bool> alive_ = std::make_shared<const bool>();
  // These two serve where data threads leave the disk alone.
  Stage<swarm::VerifyAndStore, bool> storing_;
  Stage<swarm::Transmit, PacketWork::Made> loading_;
  Stage<swarm::Transmit, PacketWork::Made> mixing_;
  Stage<swarm::Decode, bool> decoding_;
};

}  // namespace freshet::dataplane
