#pragma once

#include <functional>

#include "daemon/manifest/link.hpp"
#include "daemon/net/connection.hpp"
#include "daemon/net/dial_failure.hpp"
#include "daemon/net/event_loop.hpp"
#include "daemon/net/identity.hpp"

namespace freshet::net {

inline constexpr std::uint16_t kDefaultPort = 7441;

// One listening port for any number of shares, and one connection to each other node for all of them. For the
// network thread only; it is destroyed after the loop has stopped.
class Transport {
 public:
  using OnConnection = std::function<void(ConnectionRef)>;
  // The connection, or else null and the reason.
  using OnDialed = std::function<void(ConnectionRef, const DialFailure& failure)>;

  // Verifies a signature off the network thread, and answers on it.
  using VerifySignature = std::function<void(PssJob, std::function<void(bool valid)>)>;

  struct Options {
    // Without one: every interface, on the default port or, if that is taken, any other.
    std::optional<Endpoint> listen;
    std::optional<Endpoint> advertised;
    std::vector<NodeId> allowed;  // Empty: any node.
    std::string zone;
    std::vector<std::string> interfaces;  // Empty: all.
    unsigned data_threads = 1;
  };

  // Throws Error if it cannot listen.
  Transport(EventLoop& loop, Backend& backend, const Identity& identity, Options options,
            VerifySignature verify);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  [[nodiscard]] const Endpoint& listener() const;
  [[nodiscard]] const protocol::PeerName& name() const;

  // Admits peers that prove this ticket.
  void serve(const manifest::Ticket& ticket, OnConnection on_connection);
  void stop_serving(const manifest::Ticket& ticket);

  // The user has named this address, so it carries the data even if its node has others.
  void prefer(const Endpoint& peer);

  // A node that listens on loopback sends nothing off the machine.
  [[nodiscard]] bool may_dial(const Endpoint& endpoint) const {
    return !listener().is_loopback() || endpoint.is_loopback();
  }
  // A connection from this address, whatever its port, has not been authenticated yet.
  [[nodiscard]] bool is_dialled_from(const Endpoint& host) const;
  void dial(const Endpoint& endpoint, const manifest::Ticket& ticket, OnDialed on_dialed);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet::net
