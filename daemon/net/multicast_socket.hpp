#pragma once

#include "daemon/net/interfaces.hpp"

namespace freshet::net {

// One group on one network, and on no other. A socket to each keeps clear of Linux's limit of 20 memberships
// a socket, and keeps a flood on one network from filling the queue of another. It never blocks, and nothing
// that it sends crosses a router.
class MulticastSocket {
 public:
  enum class Role {
    kMember,  // Sends and hears single datagrams.
    kSender,  // These two move bursts.
    kListener,
  };

  // The group's family counts, whichever the network's is. Throws Error with the cause.
  MulticastSocket(const Network& network, const Endpoint& group, Role role);

  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }

  // These two send from the network's source address, and throw Error with the cause.
  void send(ByteView datagram) const;
  // Datagrams of one size, end to end. Returns how many bytes had room in the queue.
  std::size_t send_burst(ByteView datagrams, std::size_t datagram_bytes);

  struct Received {
    ByteView bytes;  // Cut to the buffer's size.
    Endpoint source;
  };
  // Empty if nothing waits.
  [[nodiscard]] std::optional<Received> receive(MutableBytes buffer) const;

  struct Inbox {
    Bytes buffers;
    std::vector<MutableBytes> datagrams;
  };
  // Much of what waits, in one call.
  std::span<const MutableBytes> receive_bursts(Inbox& inbox) const;

 private:
  // Each part is a datagram, or is cut into datagrams of `segment_bytes`. Returns as sendmmsg does.
  [[nodiscard]] int send_parts(std::span<const ByteView> parts,
                               std::optional<std::uint16_t> segment_bytes) const;

  Network network_;
  Endpoint group_;
  File socket_;
  bool can_segment_ = true;
};

}  // namespace freshet::net
