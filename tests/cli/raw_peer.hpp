// The protocol spoken by hand over blocking sockets, to say things to a test's own peer that Freshet never
// would.
#pragma once

#include <openssl/ssl.h>

#include "daemon/base/openssl_ptr.hpp"
#include "daemon/net/identity.hpp"
#include "daemon/protocol/frames.hpp"
#include "daemon/protocol/session_keys.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::test {

class RawSocket {
 public:
  explicit RawSocket(std::uint16_t loopback_port);
  RawSocket(const RawSocket&) = delete;
  RawSocket& operator=(const RawSocket&) = delete;
  ~RawSocket();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  void send(ByteView bytes) const;
  // True if the far end closes without sending a byte.
  [[nodiscard]] bool is_closed_in_silence() const;

 private:
  int descriptor_;
};

class RawPeer {
 public:
  // Connects, and completes the TLS handshake.
  RawPeer(std::uint16_t loopback_port, const net::Identity& identity,
          const std::function<void(SSL_CTX*)>& adjust = {});

  static constexpr StreamId kStream{3};

  // True when the listener accepts the stream; the data connection is then open too.
  bool greet(const manifest::Ticket& ticket, std::uint16_t listen_port = 0,
             std::uint32_t version = protocol::kWireVersion);
  // True if it accepts a further one. Messages that come meanwhile are dropped.
  bool open(StreamId stream, const manifest::Ticket& ticket, const manifest::Ticket& proved);
  [[nodiscard]] protocol::DataGreeting::Encoded data_greeting() const;

  void send_bytes(ByteView bytes);
  void send_framed(ByteView message, StreamId stream = kStream);
  void send_signal(const protocol::Signal& signal) {
    send_framed(protocol::encode_signal(signal), protocol::kSignalStream);
  }
  void send(const protocol::Control& message) { send_framed(protocol::encode_control(message)); }
  void send_record(RequestId request, ByteView payload, bool spoil_tag, StreamId stream = kStream);
  [[nodiscard]] const RawSocket& data() const { return *data_; }

  // Empty once the far end has closed the stream or the connection.
  std::optional<Bytes> receive();

  // Skips ahead to a message for which `wanted` is true.
  template <class Message, class Predicate>
  void await(Predicate wanted) {
    for (;;) {
      const protocol::Control next = protocol::decode_control(receive().value());
      if (const auto* message = std::get_if<Message>(&next); message != nullptr && wanted(*message)) return;
    }
  }

  // Reads to the end. False if the far end keeps the connection open instead.
  bool is_dropped();

  RsaPublicKey claimed_key;  // What its greeting says.
  bool was_greeted = false;

 private:
  [[nodiscard]] protocol::Exporter exporter() const;
  bool read(MutableBytes out);
  std::optional<std::pair<StreamId, Bytes>> receive_frame();

  std::uint16_t port_;
  RawSocket control_;
  std::optional<RawSocket> data_;
  OpensslPtr<SSL_CTX, SSL_CTX_free> context_;
  OpensslPtr<SSL, SSL_free> tls_;
  std::uint64_t records_sent_ = 0;
  bool timed_out_ = false;
};

}  // namespace freshet::test
