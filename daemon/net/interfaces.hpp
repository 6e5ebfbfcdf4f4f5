// Which of this machine's interfaces and addresses to use. An empty list of names stands for all.
#pragma once

#include "daemon/net/netlink.hpp"

namespace freshet::net {

// One address family on one interface.
struct Network {
  std::uint32_t index = 0;
  std::string name;
  Endpoint source;  // Our listener, as that network sees it.
  std::uint32_t mtu = 0;

  friend auto operator<=>(const Network&, const Network&) = default;
};

// Where a listener's node multicasts, best first.
std::vector<Network> choose_networks(std::vector<Interface> present, const Endpoint& listener,
                                     std::span<const std::string> interfaces);

// Of those, the one that has the peer's address on its own link, in that address's family.
std::optional<Network> choose_shared_network(const std::vector<Interface>& present, const Endpoint& listener,
                                             std::span<const std::string> interfaces, const Endpoint& peer);

// Where other machines may reach a listener, best first. Loopback, if there is nowhere else.
std::vector<Endpoint> choose_endpoints(std::vector<Interface> present, const Endpoint& listener,
                                       std::span<const std::string> interfaces);

// The same, of the interfaces that this machine has now.
std::vector<Endpoint> reachable_endpoints(const Endpoint& listener, std::span<const std::string> interfaces);

// One address on each interface but that of `used`, for data connections beside the first. Container bridges
// are left out.
std::vector<Endpoint> choose_other_paths(std::vector<Interface> present, const Endpoint& listener,
                                         std::span<const std::string> interfaces, const Endpoint& used);

// The subnet of the best of those addresses, such as "192.0.2.0/24". Empty if it cannot be told.
std::string choose_subnet(const std::vector<Interface>& present, const Endpoint& listener,
                          std::span<const std::string> interfaces);
std::string own_subnet(const Endpoint& listener, std::span<const std::string> interfaces);

// Throws Error if one of them does not exist.
void require_interfaces(std::span<const std::string> interfaces);

}  // namespace freshet::net
