#pragma once

#include "daemon/net/interfaces.hpp"

namespace freshet::net {

// Discovery's group on one network, and on no other. A socket to each keeps clear of Linux's limit of 20
// memberships a socket, and keeps a flood on one network from filling the queue of another. It never blocks.
class MulticastSocket {
 public:
  explicit MulticastSocket(const Network& network);  // Throws Error with the cause.

  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }

  // From the network's source address. Throws Error with the cause.
  void send(ByteView datagram) const;

  struct Received {
    ByteView bytes;  // Cut to the buffer's size.
    Endpoint source;
  };
  // Empty if nothing waits.
  [[nodiscard]] std::optional<Received> receive(MutableBytes buffer) const;

 private:
  Network network_;
  File socket_;
};

}  // namespace freshet::net
