// Which of this machine's interfaces and addresses to use. An empty list of names stands for all.
#pragma once

#include "daemon/net/netlink.hpp"

namespace freshet::net {

// One address family on one interface.
struct Network {
  std::uint32_t index = 0;
  std::string name;
  Endpoint source;  // Our listener, as that network sees it.

  friend auto operator<=>(const Network&, const Network&) = default;
};

// Where a listener's node multicasts, best first.
std::vector<Network> choose_networks(std::vector<Interface> present, const Endpoint& listener,
                                     std::span<const std::string> interfaces);

// Where other machines may reach a listener, best first. Loopback, if there is nowhere else.
std::vector<Endpoint> choose_endpoints(std::vector<Interface> present, const Endpoint& listener,
                                       std::span<const std::string> interfaces);

// The same, of the interfaces that this machine has now.
std::vector<Endpoint> reachable_endpoints(const Endpoint& listener, std::span<const std::string> interfaces);

// Throws Error if one of them does not exist.
void require_interfaces(std::span<const std::string> interfaces);

}  // namespace freshet::net
