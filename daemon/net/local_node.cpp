#include "daemon/net/local_node.hpp"

#include <utility>

#include <sys/utsname.h>

#include "core/util/random.hpp"
#include "daemon/base/log.hpp"
#include "daemon/net/interfaces.hpp"

namespace freshet::net {
namespace {

// In the form that peers accept.
std::string own_host_name() {
  utsname system{};
  uname(&system);
  std::string name = std::string(std::data(system.nodename)).substr(0, protocol::kMaxZoneNameBytes);
  std::ranges::replace_if(name, [](char letter) { return !protocol::is_zone_name({&letter, 1}); }, '?');
  return name;
}

}  // namespace

LocalNode::LocalNode(EventLoop& given_loop, Backend& backend, const Identity& identity,
                     Transport::Options given_options, Transport::VerifySignature verify_signature)
    : loop(given_loop),
      options(std::move(given_options)),
      verify(std::move(verify_signature)),
      name{identity.id(), Rng::from_entropy().next()},
      data_threads(loop, backend, options.data_threads),
      public_key_(identity.public_key()) {}

protocol::Hello LocalNode::hello(const std::optional<Endpoint>& local) {
  protocol::Hello hello{protocol::kWireVersion, name.instance,       listener.port,       options.advertised,
                        options.zone,           public_key_.modulus, public_key_.exponent};
  hello.host = own_host_name();
  // Behind a mapped port, our own addresses would lead nowhere.
  if (!local || local->is_loopback() || !listener.is_wildcard() || options.advertised) return hello;
  hello.other_addresses = choose_other_paths(present_.interfaces(), listener, options.interfaces, *local);
  hello.other_addresses.resize(std::min(hello.other_addresses.size(), protocol::kMaxOtherAddresses));
  return hello;
}

bool LocalNode::prefers(const Endpoint& local, const Endpoint& remote) {
  if (options.interfaces.empty()) return named_peers.contains(remote);
  return std::ranges::any_of(present_.interfaces(), [&](const Interface& interface) {
    return std::ranges::count(options.interfaces, interface.name) > 0 &&
           std::ranges::count(interface.addresses, local.address, &Endpoint::address) > 0;
  });
}

void LocalNode::warn_of_version(const Endpoint& peer, const std::string& cause) {
  if (!std::exchange(has_warned_of_version_, true))
    log::warn("cannot talk to the peer at {}: {}", peer.host_port().host, cause);
}

}  // namespace freshet::net
