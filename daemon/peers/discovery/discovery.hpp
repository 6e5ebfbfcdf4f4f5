#pragma once

#include <functional>

#include "daemon/manifest/link.hpp"
#include "daemon/net/event_loop.hpp"
#include "daemon/protocol/wire.hpp"

namespace freshet::discovery {

struct Options {
  std::vector<std::string> interfaces;  // Empty: all that can multicast.
  std::optional<Endpoint> advertised;   // Empty: wherever a datagram comes from, with the listener's port.
  protocol::ZoneId zone{};
};

// Finds the peers of a node's shares on the LAN, by multicast. For the network thread only.
class Discovery {
 public:
  using OnSighting = std::function<void(const protocol::ListedPeer&)>;

  // The listener is not on loopback. A network that cannot multicast is no error: describe() tells of it.
  Discovery(net::EventLoop& loop, const protocol::PeerName& name, const Endpoint& listener, Options options);
  Discovery(const Discovery&) = delete;
  Discovery& operator=(const Discovery&) = delete;
  ~Discovery();

  // Announces the share and answers for it, until it is left. The handler is called from the loop.
  void join(const manifest::Ticket& ticket, OnSighting on_sighting);
  void leave(const manifest::Ticket& ticket);
  // While set, it asks for the share's peers. Cheap to repeat.
  void set_seeking(const manifest::Ticket& ticket, bool seeking);

  // Where it asks, or why it cannot: "multicast on eth0, eth1".
  [[nodiscard]] std::string describe() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet::discovery
