#pragma once

#include <map>

#include "daemon/manifest/geometry.hpp"
#include "daemon/session/share_settings.hpp"

namespace freshet::lab {

// What a tap needs of its session. It is known once the store is open, and so before any packet moves.
struct TapContext {
  manifest::Geometry geometry;
};

// Call it after the settings have their final `open_store`.
std::shared_ptr<const TapContext> watch_store(session::ShareSettings& settings);

// Stands between a session and one of its connections, and may read or change all that passes. The lab's
// attackers and its referee are made of this, so that the product's packet path has no hooks for them.
class TappedConnection : public net::Connection, private net::Connection::Handler {
 public:
  using Handler = net::Connection::Handler;

  TappedConnection(net::ConnectionRef inner, std::shared_ptr<const TapContext> context)
      : inner_(std::move(inner)), context_(std::move(context)) {}

  [[nodiscard]] const net::PeerInfo& info() const override { return inner_->info(); }
  void start(PeerId peer, Handler& handler) override;
  void send_control(const protocol::Control& message) override;
  void set_payload_handler(std::shared_ptr<net::PayloadHandler> handler) override {
    inner_->set_payload_handler(std::move(handler));
  }
  void send_packets(std::vector<net::OutgoingPacket> packets) override;
  void close() override;

  // Ends the connection as a broken cable would, so that the session hears of it.
  void cut();

 protected:
  // What the far end has asked for.
  struct Packet {
    RequestId request;
    Generation generation;
    protocol::OfferedVector vector;

    [[nodiscard]] bool is_coded() const { return !std::holds_alternative<protocol::SourceBlock>(vector); }
  };

  virtual void amend_outgoing(protocol::Control& /*message*/) {}
  virtual void amend_incoming(protocol::Control& /*message*/) {}
  // The plaintext to send instead, or null for none at all.
  virtual PayloadRef amend_payload(const Packet& packet, PayloadRef payload) = 0;

  [[nodiscard]] PeerId peer() const { return peer_; }
  [[nodiscard]] const manifest::Geometry& geometry() const { return context_->geometry; }
  [[nodiscard]] Coefficients full_vector(const Packet& packet) const;
  net::Connection& inner() { return *inner_; }

 private:
  void on_control(PeerId peer, protocol::Control message) override;
  void on_packet_sent(PeerId peer, RequestId request, std::size_t payload_bytes) override {
    handler_->on_packet_sent(peer, request, payload_bytes);
  }
  void on_packet_returned(PeerId peer, RequestId request, BlockIndex block) override {
    handler_->on_packet_returned(peer, request, block);
  }
  void on_closed(PeerId peer, const std::string& reason) override { handler_->on_closed(peer, reason); }

  void note_requests(const protocol::Update& update);

  net::ConnectionRef inner_;
  std::shared_ptr<const TapContext> context_;
  PeerId peer_{};
  Handler* handler_ = nullptr;
  std::map<OfferId, protocol::Offer> offers_;
  std::map<RequestId, Packet> requests_;
};

}  // namespace freshet::lab
