// Multicast on the simulated LAN. A datagram crosses each link once, and is lost where the queue is full.
#pragma once

#include <deque>

#include "daemon/net/groups.hpp"
#include "tools/lab/sim/links.hpp"

namespace freshet::lab {

// As many words as a default block has datagrams, so that each word stands for one.
inline constexpr std::uint32_t kMulticastBlockWords = 46;

// One machine's. Switches snoop, so a host's link carries only the groups that it has joined.
class SimulatedGroups final : public net::Groups {
 public:
  struct Lan {
    std::deque<Port>& ports;
    const WireModel& wire;
    Duration delay;
  };

  SimulatedGroups(const Lan& lan, Port& port, net::Host& host) : lan_(lan), port_(port), host_(host) {}

  std::optional<net::Network> network_of(const Endpoint& peer) override;
  std::unique_ptr<net::GroupHandle> send(const net::Network& network, const Endpoint& group,
                                         std::shared_ptr<net::GroupSource> source) override;
  std::unique_ptr<net::GroupHandle> join(const net::Network& network, const Endpoint& group,
                                         std::shared_ptr<net::GroupSink> sink,
                                         std::function<void()> on_news) override;

 private:
  Lan lan_;
  Port& port_;
  net::Host& host_;
};

}  // namespace freshet::lab
