#include "daemon/net/netlink.hpp"

#include <map>
#include <set>
#include <system_error>

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include "daemon/base/log.hpp"

namespace freshet::net {
namespace {

constexpr std::size_t kReplyBytes = 32768;  // The most that the kernel puts in one part of a dump.
constexpr int kNoticesPerTurn = 64;

[[noreturn]] void fail(int error_number) {
  throw Error(fmt::format("cannot list the network interfaces: {}; allow this process netlink sockets",
                          std::generic_category().message(error_number)));
}

NetlinkSocket open_netlink(std::uint32_t groups) {
  NetlinkSocket socket(mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close);
  if (!socket || mnl_socket_bind(socket.get(), groups, MNL_SOCKET_AUTOPID) != 0) fail(errno);
  return socket;
}

// Empty if there is none of that type.
ByteView attribute(ByteView attributes, int type) {
  std::pair<int, ByteView> wanted{type, {}};
  const auto look = [](const nlattr* found, void* data) {
    auto& [wanted_type, payload] = *static_cast<decltype(wanted)*>(data);
    if (mnl_attr_get_type(found) != wanted_type) return MNL_CB_OK;
    payload = {static_cast<const std::uint8_t*>(mnl_attr_get_payload(found)),
               mnl_attr_get_payload_len(found)};
    return MNL_CB_STOP;
  };
  mnl_attr_parse_payload(attributes.data(), attributes.size(), look, &wanted);
  return wanted.second;
}

std::string_view text_attribute(ByteView attributes, int type) {
  const std::string_view text = text_of(attribute(attributes, type));
  return text.substr(0, text.find('\0'));
}

// Calls `visit` with the fixed part and the attributes of each of the kernel's objects of one type.
template <class Fixed, class Visit>
void dump(std::uint16_t type, Visit visit) {
  const NetlinkSocket socket = open_netlink(0);
  Bytes buffer(kReplyBytes);
  nlmsghdr* request = mnl_nlmsg_put_header(buffer.data());
  request->nlmsg_type = type;
  request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
  mnl_nlmsg_put_extra_header(request, sizeof(Fixed));
  if (mnl_socket_sendto(socket.get(), request, request->nlmsg_len) < 0) fail(errno);

  std::vector<ByteView> bodies;  // Visited afterwards, since no exception may pass through the library.
  const auto collect = [](const nlmsghdr* message, void* data) noexcept {
    static_cast<decltype(bodies)*>(data)->emplace_back(
        static_cast<const std::uint8_t*>(mnl_nlmsg_get_payload(message)), mnl_nlmsg_get_payload_len(message));
    return MNL_CB_OK;
  };
  for (int state = MNL_CB_OK; state == MNL_CB_OK; bodies.clear()) {
    const ssize_t size = TEMP_FAILURE_RETRY(mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size()));
    if (size < 0) fail(errno);
    state = mnl_cb_run(buffer.data(), size, 0, 0, collect, &bodies);
    // The list changed meanwhile, so some objects may be visited twice.
    if (state == MNL_CB_ERROR && errno == EINTR) return dump<Fixed>(type, visit);
    if (state == MNL_CB_ERROR) fail(errno);
    for (const ByteView body : bodies) {
      if (body.size() < MNL_ALIGN(sizeof(Fixed))) fail(EBADMSG);
      visit(load_le<Fixed>(body.data()), body.subspan(MNL_ALIGN(sizeof(Fixed))));
    }
  }
}

using ByIndex = std::map<std::uint32_t, Interface>;

ByIndex read_links() {
  ByIndex interfaces;
  dump<ifinfomsg>(RTM_GETLINK, [&](const ifinfomsg& link, ByteView attributes) {
    const ByteView details = attribute(attributes, IFLA_LINKINFO);
    const std::string_view master = text_attribute(details, IFLA_INFO_SLAVE_KIND);
    const bool is_loopback = (link.ifi_flags & IFF_LOOPBACK) != 0;
    interfaces[link.ifi_index] = {
        .index = static_cast<std::uint32_t>(link.ifi_index),
        .name = std::string(text_attribute(attributes, IFLA_IFNAME)),
        .is_running = (link.ifi_flags & IFF_RUNNING) != 0,
        .can_multicast = (link.ifi_flags & IFF_MULTICAST) != 0 && !is_loopback,
        .is_virtual = is_loopback || !text_attribute(details, IFLA_INFO_KIND).empty(),
        .is_enslaved = master == "bridge" || master == "bond" || master == "team"};
    if (const ByteView mtu = attribute(attributes, IFLA_MTU); mtu.size() == sizeof(std::uint32_t))
      interfaces[link.ifi_index].mtu = load_le<std::uint32_t>(mtu.data());
  });
  return interfaces;
}

void read_addresses(ByIndex& interfaces) {
  std::vector<std::pair<Interface*, Endpoint>> passing;
  std::set<std::pair<std::uint32_t, Endpoint>> seen;
  dump<ifaddrmsg>(RTM_GETADDR, [&](const ifaddrmsg& header, ByteView attributes) {
    // On a point-to-point link, IFA_ADDRESS is the other end's.
    ByteView bytes = attribute(attributes, IFA_LOCAL);
    if (bytes.empty()) bytes = attribute(attributes, IFA_ADDRESS);
    const auto owner = interfaces.find(header.ifa_index);
    if (owner == interfaces.end() || (header.ifa_family != AF_INET && header.ifa_family != AF_INET6) ||
        (header.ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED)) != 0)
      return;
    const Endpoint address = Endpoint::from_address(bytes, 0, header.ifa_index);
    if (!seen.emplace(header.ifa_index, address).second) return;
    owner->second.prefix_bits[address.address] =
        header.ifa_prefixlen + (address.is_v4() ? kMappedPrefixBits : 0);
    if ((header.ifa_flags & (IFA_F_TEMPORARY | IFA_F_DEPRECATED)) != 0) {
      passing.emplace_back(&owner->second, address);
    } else {
      owner->second.addresses.push_back(address);
    }
  });
  for (const auto& [owner, address] : passing) owner->addresses.push_back(address);
}

void read_default_routes(ByIndex& interfaces) {
  dump<rtmsg>(RTM_GETROUTE, [&](const rtmsg& route, ByteView attributes) {
    const ByteView index = attribute(attributes, RTA_OIF);
    if (route.rtm_dst_len != 0 || route.rtm_table != RT_TABLE_MAIN || route.rtm_type != RTN_UNICAST ||
        index.size() != sizeof(std::uint32_t))
      return;
    const auto owner = interfaces.find(load_le<std::uint32_t>(index.data()));
    if (owner != interfaces.end()) owner->second.has_default_route = true;
  });
}

}  // namespace

std::vector<Interface> list_interfaces(Routes routes) {
  ByIndex by_index = read_links();
  read_addresses(by_index);
  if (routes == Routes::kRead) read_default_routes(by_index);
  std::vector<Interface> interfaces;
  interfaces.reserve(by_index.size());
  for (auto& [index, interface] : by_index) interfaces.push_back(std::move(interface));
  return interfaces;
}

const std::vector<Interface>& InterfaceCache::interfaces() {
  if (read_ > Clock::now() - std::chrono::seconds(1)) return interfaces_;
  read_ = Clock::now();
  try {
    interfaces_ = list_interfaces(Routes::kSkip);
  } catch (const Error& error) {
    log::debug("{}", error.what());
  }
  return interfaces_;
}

InterfaceWatch::InterfaceWatch(EventLoop& loop, std::function<void()> on_change)
    : socket_(open_netlink(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR)),
      readiness_(loop, mnl_socket_get_fd(socket_.get())),
      on_change_(std::move(on_change)) {
  wait();
}

// The notices are dropped unread: a fresh list is right even when some were lost.
void InterfaceWatch::wait() {
  readiness_.when_readable([this] {
    for (int i = 0; i < kNoticesPerTurn; ++i) {
      if (recv(mnl_socket_get_fd(socket_.get()), nullptr, 0, MSG_DONTWAIT) < 0 && errno != ENOBUFS) break;
    }
    wait();
    on_change_();
  });
}

}  // namespace freshet::net
