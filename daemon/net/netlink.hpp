// What the kernel says of this machine's interfaces. Unlike /sys, it answers for our own network namespace.
#pragma once

#include <map>

#include "daemon/base/address.hpp"
#include "daemon/base/file.hpp"
#include "daemon/net/event_loop.hpp"

struct mnl_socket;

namespace freshet::net {

using NetlinkSocket = std::unique_ptr<mnl_socket, int (*)(mnl_socket*)>;

inline constexpr unsigned kMappedPrefixBits = 96;  // Before an IPv4 address, within an IPv6 one.

struct Interface {
  std::uint32_t index = 0;
  std::string name;
  bool is_running = false;
  bool can_multicast = false;  // Never loopback.
  bool is_virtual = false;
  bool is_enslaved = false;  // A port of a bridge or bond, which receives in its stead.
  bool has_default_route = false;
  std::vector<Endpoint> addresses;  // Lasting ones first; none that is still tentative.
  std::map<decltype(Endpoint::address), unsigned> prefix_bits;  // Of each address, as IPv6.
  std::uint32_t mtu = 0;
};

// A router's table may be huge, so it is read only on request.
enum class Routes { kSkip, kRead };

// Throws Error.
std::vector<Interface> list_interfaces(Routes routes);

// The list without routes, read at most once a second. If that fails, the last one stands.
class InterfaceCache {
 public:
  const std::vector<Interface>& interfaces();

 private:
  std::vector<Interface> interfaces_;
  std::optional<Instant> read_;
};

// Calls its handler on the loop whenever an interface or an address changes.
class InterfaceWatch {
 public:
  InterfaceWatch(EventLoop& loop, std::function<void()> on_change);  // Throws Error.

 private:
  void wait();

  NetlinkSocket socket_;
  Readiness readiness_;
  std::function<void()> on_change_;
};

}  // namespace freshet::net
