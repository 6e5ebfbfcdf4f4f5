#pragma once

#include "daemon/net/control_socket.hpp"

namespace freshet::net {

// An accepted connection that is not authenticated yet. TLS takes about 100 KB, which a data connection or a
// silent one is not given.
class Incoming {
 public:
  Incoming(Socket socket, const Endpoint& remote) : socket_(std::move(socket)), remote_(remote) {}

  [[nodiscard]] const Endpoint& remote() const { return remote_; }
  Socket& socket() { return socket_; }  // Until start_tls.

  std::shared_ptr<ControlSocket> start_tls(asio::io_context& context, asio::ssl::context& tls) {
    control_ = std::make_shared<ControlSocket>(context, tls);
    control_->tls.next_layer() = std::move(socket_);
    return control_;
  }

  void abort(const std::string& reason) {
    if (!abort_reason_) abort_reason_ = reason;
    control_ ? control_->abort(reason) : close_quietly(socket_);
  }
  [[nodiscard]] std::optional<std::string> abort_reason() const {
    return abort_reason_ || !control_ ? abort_reason_ : control_->abort_reason();
  }

 private:
  Socket socket_;
  Endpoint remote_;  // Without its port.
  std::shared_ptr<ControlSocket> control_;
  std::optional<std::string> abort_reason_;
};

}  // namespace freshet::net
