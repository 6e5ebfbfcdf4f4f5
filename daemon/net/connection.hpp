#pragma once

#include "core/backend/backend.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::net {

struct PeerInfo {
  protocol::PeerName name;
  Endpoint listener;     // The address it was seen at, with the port it says it listens on.
  Digest session_tag{};  // The same at both ends, and different for each connection.
  std::optional<Endpoint> advertised;
  std::string zone;

  // Where others should look for it.
  [[nodiscard]] Endpoint address() const { return advertised.value_or(listener); }
};

// A TLS control connection and its data connection, to a peer that has proved the link. The two close
// together. For the network thread only.
class Connection {
 public:
  // An InvalidData thrown from here ends this connection and nothing else.
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual void on_control(PeerId peer, protocol::Control message) = 0;
    // Returns room for the sealed record: the payload and its tag.
    virtual PayloadDraft on_record_start(PeerId peer, RequestId request, std::size_t payload_bytes) = 0;
    virtual void on_record(PeerId peer, RequestId request, RecordJob sealed) = 0;
    virtual void on_record_sent(PeerId peer, RequestId request, std::size_t payload_bytes) = 0;
    virtual void on_closed(PeerId peer, const std::string& reason) = 0;
  };

  virtual ~Connection() = default;

  [[nodiscard]] virtual const PeerInfo& info() const = 0;

  // The handler is called from the loop, never from within these functions.
  virtual void start(PeerId peer, Handler& handler) = 0;
  virtual void send_control(const protocol::Control& message) = 0;
  virtual RecordSeal next_seal(RequestId request, std::size_t payload_bytes) = 0;
  virtual void send_record(const RecordSeal& seal, PayloadRef sealed) = 0;

  // The handler hears nothing more, not even on_closed.
  virtual void close() = 0;
};

using ConnectionRef = std::shared_ptr<Connection>;

}  // namespace freshet::net
