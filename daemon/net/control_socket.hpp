#pragma once

#include "daemon/net/sockets.hpp"
#include "daemon/protocol/frames.hpp"

namespace freshet::net {

// Frames over TLS, with a bounded queue for those that are sent. For the network thread only.
class ControlSocket : public std::enable_shared_from_this<ControlSocket> {
 public:
  ControlSocket(asio::io_context& context, asio::ssl::context& tls_context) : tls(context, tls_context) {}

  // The next frame that has come whole. It is valid until the next read.
  std::optional<protocol::Frame> take_frame(std::size_t max_body_bytes) {
    return protocol::take_frame(unread_, max_body_bytes);
  }
  Task<> read();

  void send(StreamId stream, ByteView body);
  // `send_it` is called once nothing else waits to be sent.
  void send_when_idle(std::function<void()> send_it);
  void set_stream_count(std::size_t streams) { streams_ = streams; }

  // Reads then fail. The first reason stands.
  void abort(std::string reason);
  [[nodiscard]] const std::optional<std::string>& abort_reason() const { return abort_reason_; }

  TlsSocket tls;

 private:
  void on_queued();
  void write();

  Bytes input_;
  ByteView unread_;  // Within the input.
  Bytes queued_;
  Bytes writing_;
  std::deque<std::function<void()>> when_idle_;
  std::size_t streams_ = 0;
  bool is_writing_ = false;
  std::optional<std::string> abort_reason_;
};

}  // namespace freshet::net
