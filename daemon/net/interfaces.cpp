#include "daemon/net/interfaces.hpp"

#include "daemon/base/log.hpp"

namespace freshet::net {
namespace {

// Their addresses are often the same on every host, and lead nowhere from outside.
constexpr std::array<std::string_view, 13> kContainerPrefixes{"br-",     "cali",    "cilium", "cni", "docker",
                                                              "flannel", "incusbr", "kube-",  "lxc", "lxdbr",
                                                              "podman",  "veth",    "virbr"};

enum class Rank { kDefaultRoute, kPhysical, kVirtual, kContainers };

Rank rank_of(const Interface& interface) {
  if (interface.has_default_route) return Rank::kDefaultRoute;
  const auto is_prefix = [&](std::string_view prefix) { return interface.name.starts_with(prefix); };
  if (std::ranges::any_of(kContainerPrefixes, is_prefix)) return Rank::kContainers;
  return interface.is_virtual ? Rank::kVirtual : Rank::kPhysical;
}

bool accepts_at(const Endpoint& listener, const Endpoint& address) {
  if (listener.is_wildcard()) return address.is_v4() || !listener.is_v4();
  return address == listener;
}

// The running ones of those named, best first, each with only the endpoints at which the listener accepts.
std::vector<Interface> usable(std::vector<Interface> present, const Endpoint& listener,
                              std::span<const std::string> names) {
  std::erase_if(present, [names](const Interface& interface) {
    return !interface.is_running || (!names.empty() && std::ranges::count(names, interface.name) == 0);
  });
  for (Interface& interface : present) {
    for (Endpoint& address : interface.addresses) address.port = listener.port;
    std::erase_if(interface.addresses, [&](const Endpoint& address) {
      return address.is_loopback() || !accepts_at(listener, address);
    });
  }
  std::ranges::stable_sort(present, {}, rank_of);
  return present;
}

Endpoint prefix_of(Endpoint address, unsigned bits) {
  for (std::size_t bit = bits; bit < 8 * address.address.size(); ++bit)
    address.address.at(bit / 8) &= static_cast<std::uint8_t>(~(0x80U >> bit % 8));
  return address;
}

bool is_on_link(const Interface& interface, const Endpoint& peer) {
  if (peer.is_link_local()) return peer.zone == interface.index;
  return std::ranges::any_of(interface.prefix_bits, [&](const auto& prefix) {
    return prefix_of({prefix.first}, prefix.second).address == prefix_of(peer, prefix.second).address;
  });
}

}  // namespace

std::vector<Network> choose_networks(std::vector<Interface> present, const Endpoint& listener,
                                     std::span<const std::string> interfaces) {
  std::vector<Network> networks;
  for (const Interface& interface : usable(std::move(present), listener, interfaces)) {
    if (!interface.can_multicast || interface.is_enslaved) continue;
    const std::vector<Endpoint>& addresses = interface.addresses;
    const auto v4 = std::ranges::find_if(addresses, &Endpoint::is_v4);
    // Whoever hears a datagram can reach a link-local source, whatever its prefixes and routes.
    auto v6 = std::ranges::find_if(addresses, &Endpoint::is_link_local);
    if (v6 == addresses.end()) v6 = std::ranges::find_if_not(addresses, &Endpoint::is_v4);
    for (const auto source : {v4, v6}) {
      if (source != addresses.end())
        networks.push_back({interface.index, interface.name, *source, interface.mtu});
    }
  }
  return networks;
}

std::optional<Network> choose_shared_network(const std::vector<Interface>& present, const Endpoint& listener,
                                             std::span<const std::string> interfaces, const Endpoint& peer) {
  for (const Network& network : choose_networks(present, listener, interfaces)) {
    if (network.source.is_v4() == peer.is_v4() &&
        is_on_link(*std::ranges::find(present, network.index, &Interface::index), peer))
      return network;
  }
  return std::nullopt;
}

std::vector<Endpoint> choose_endpoints(std::vector<Interface> present, const Endpoint& listener,
                                       std::span<const std::string> interfaces) {
  if (!listener.is_wildcard()) return {listener};
  std::vector<Endpoint> endpoints;
  std::vector<Endpoint> of_containers;
  for (const Interface& interface : usable(std::move(present), listener, interfaces)) {
    std::ranges::copy_if(
        interface.addresses,
        std::back_inserter(rank_of(interface) == Rank::kContainers ? of_containers : endpoints),
        &Endpoint::is_shareable);
  }
  // Across interfaces, or the many IPv6 addresses of the first would crowd the second out of a link.
  std::ranges::stable_partition(endpoints, &Endpoint::is_v4);
  std::ranges::stable_partition(of_containers, &Endpoint::is_v4);
  endpoints.insert(endpoints.end(), of_containers.begin(), of_containers.end());
  return endpoints.empty() ? resolve({"localhost", listener.port}, Lookup::kLocalOnly) : endpoints;
}

std::vector<Endpoint> reachable_endpoints(const Endpoint& listener, std::span<const std::string> interfaces) {
  std::vector<Interface> present;
  try {
    if (listener.is_wildcard()) present = list_interfaces(Routes::kRead);
  } catch (const Error& error) {
    log::warn("{}", error.what());
  }
  return choose_endpoints(std::move(present), listener, interfaces);
}

std::vector<Endpoint> choose_other_paths(std::vector<Interface> present, const Endpoint& listener,
                                         std::span<const std::string> interfaces, const Endpoint& used) {
  std::vector<Endpoint> paths;
  for (Interface& interface : usable(std::move(present), listener, interfaces)) {
    std::vector<Endpoint>& addresses = interface.addresses;
    if (rank_of(interface) == Rank::kContainers ||
        std::ranges::count(addresses, used.address, &Endpoint::address) > 0)
      continue;
    std::ranges::stable_partition(addresses, &Endpoint::is_v4);
    if (const auto found = std::ranges::find_if(addresses, &Endpoint::is_shareable); found != addresses.end())
      paths.push_back(*found);
  }
  return paths;
}

std::string choose_subnet(const std::vector<Interface>& present, const Endpoint& listener,
                          std::span<const std::string> interfaces) {
  const Endpoint subnet = choose_endpoints(present, listener, interfaces).front();
  for (const Interface& interface : present) {
    const auto found = interface.prefix_bits.find(subnet.address);
    if (found == interface.prefix_bits.end()) continue;
    const unsigned bits = found->second;
    const unsigned shown_bits = bits - (subnet.is_v4() ? kMappedPrefixBits : 0);
    return fmt::format("{}/{}", prefix_of(subnet, bits).host_port().host, shown_bits);
  }
  return {};
}

std::string own_subnet(const Endpoint& listener, std::span<const std::string> interfaces) {
  try {
    return choose_subnet(list_interfaces(listener.is_wildcard() ? Routes::kRead : Routes::kSkip), listener,
                         interfaces);
  } catch (const Error& error) {
    log::info("{}", error.what());
    return {};
  }
}

void require_interfaces(std::span<const std::string> interfaces) {
  if (interfaces.empty()) return;
  const std::vector<Interface> present = list_interfaces(Routes::kSkip);
  for (const std::string& name : interfaces) {
    if (std::ranges::count(present, name, &Interface::name) != 0) continue;
    std::string names;
    for (const Interface& interface : present)
      names += fmt::format("{}{}", names.empty() ? "" : ", ", interface.name);
    throw Error(fmt::format("there is no interface named {}; choose among {}", printable(name), names));
  }
}

}  // namespace freshet::net
