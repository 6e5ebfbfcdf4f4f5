#pragma once

#include <functional>

#include "core/backend/backend.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::net {

struct PeerInfo {
  protocol::PeerName name;
  Endpoint listener;     // The address it was seen at, with the port it says it listens on.
  Digest session_tag{};  // The same at both ends, and different for each connection.
  std::optional<Endpoint> advertised;
  std::string zone;
  std::string host;

  // Where others should look for it.
  [[nodiscard]] Endpoint address() const { return advertised.value_or(listener); }
};

struct OutgoingPacket {
  RequestId request;
  std::variant<PayloadRef, BlockIndex> content;  // A block is loaded only when its turn to be sent has come.
};

struct IncomingPacket {
  RequestId request;
  PayloadRef payload;
};

// The part of a session that data threads call, several at once.
class PayloadHandler {
 public:
  virtual ~PayloadHandler() = default;

  // Before any memory is set aside for the payload. Throws InvalidData unless it was asked for.
  virtual void on_record_start(RequestId request, std::size_t payload_bytes) = 0;
  // Returns what is left to do on the network thread. Without `may_use_disk`, that includes storing them.
  // The handler must outlive the result.
  virtual Pending<std::function<void()>> receive(std::vector<IncomingPacket> packets, bool may_use_disk) = 0;
  // Null for a block that cannot be had just now.
  virtual Payloads load(std::span<const BlockIndex> blocks) = 0;
};

// One share's traffic with a peer that has proved the link. For the network thread only.
class Connection {
 public:
  // An InvalidData thrown from here ends this connection and nothing else.
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual void on_control(PeerId peer, protocol::Control message) = 0;
    virtual void on_packet_sent(PeerId peer, RequestId request, std::size_t payload_bytes) = 0;
    // The block was not loaded, and must be sent again as a payload.
    virtual void on_packet_returned(PeerId peer, RequestId request, BlockIndex block) = 0;
    virtual void on_closed(PeerId peer, const std::string& reason) = 0;
  };

  virtual ~Connection() = default;

  [[nodiscard]] virtual const PeerInfo& info() const = 0;

  // The handler is called from the loop, never from within these functions.
  virtual void start(PeerId peer, Handler& handler) = 0;
  // Before any packet is sent or asked for.
  virtual void set_payload_handler(std::shared_ptr<PayloadHandler> handler) = 0;

  virtual void send_control(const protocol::Control& message) = 0;
  // For a long message, which later ones may overtake. It is made only when nothing else waits to be sent.
  virtual void send_bulk(const std::function<protocol::Control()>& make) { send_control(make()); }

  [[nodiscard]] virtual bool loads_blocks() const { return false; }  // If not, it takes only payloads.
  virtual void send_packets(std::vector<OutgoingPacket> packets) = 0;

  // The handler hears nothing more, not even on_closed.
  virtual void close() = 0;
};

using ConnectionRef = std::shared_ptr<Connection>;

}  // namespace freshet::net
