#include "daemon/net/netlink.hpp"

#include <map>
#include <system_error>

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include "daemon/base/text.hpp"

namespace freshet::net {
namespace {

constexpr std::size_t kReplyBytes = 32768;  // The most that the kernel puts in one part of a dump.
constexpr int kNoticesPerTurn = 64;

[[noreturn]] void fail(int error_number) {
  throw Error(concat("cannot list the network interfaces: ", std::generic_category().message(error_number),
                     "; allow this process netlink sockets"));
}

File open_netlink(std::uint32_t groups) {
  const int descriptor = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
  if (descriptor < 0) fail(errno);
  File file(descriptor, "netlink");
  const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_groups = groups};
  if (bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) fail(errno);
  return file;
}

ByteView after(ByteView bytes, std::size_t length) {
  return bytes.subspan(std::min<std::size_t>(NLMSG_ALIGN(length), bytes.size()));
}

// Empty if there is none of that type.
ByteView attribute(ByteView attributes, int type) {
  while (attributes.size() >= sizeof(rtattr)) {
    const auto header = load_le<rtattr>(attributes.data());
    if (header.rta_len < sizeof header || header.rta_len > attributes.size()) break;
    if ((header.rta_type & NLA_TYPE_MASK) == type)
      return attributes.first(header.rta_len).subspan(sizeof header);
    attributes = after(attributes, header.rta_len);
  }
  return {};
}

std::string_view text_attribute(ByteView attributes, int type) {
  const std::string_view text = text_of(attribute(attributes, type));
  return text.substr(0, text.find('\0'));
}

// Calls `visit` with the fixed part and the attributes of each of the kernel's objects of one type.
template <class Fixed, class Visit>
void dump(std::uint16_t type, Visit visit) {
  const File netlink = open_netlink(0);
  struct Request {
    nlmsghdr header;
    Fixed fixed;
  };
  const Request request{
      {.nlmsg_len = sizeof(Request), .nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
  if (send(netlink.descriptor(), &request, sizeof request, 0) < 0) fail(errno);
  Bytes reply(kReplyBytes);
  for (;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(recv(netlink.descriptor(), reply.data(), reply.size(), 0));
    if (size <= 0) fail(errno);
    for (ByteView rest(reply.data(), size); rest.size() >= sizeof(nlmsghdr);) {
      const auto header = load_le<nlmsghdr>(rest.data());
      if (header.nlmsg_type == NLMSG_DONE) return;
      if (header.nlmsg_len < sizeof header + sizeof(Fixed) || header.nlmsg_len > rest.size()) fail(EBADMSG);
      const ByteView body = rest.first(header.nlmsg_len).subspan(sizeof header);
      if (header.nlmsg_type == NLMSG_ERROR) fail(-load_le<int>(body.data()));
      visit(load_le<Fixed>(body.data()), after(body, sizeof(Fixed)));
      rest = after(rest, header.nlmsg_len);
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
  });
  return interfaces;
}

void read_addresses(ByIndex& interfaces) {
  std::vector<std::pair<Interface*, Endpoint>> passing;
  dump<ifaddrmsg>(RTM_GETADDR, [&](const ifaddrmsg& header, ByteView attributes) {
    // On a point-to-point link, IFA_ADDRESS is the other end's.
    ByteView bytes = attribute(attributes, IFA_LOCAL);
    if (bytes.empty()) bytes = attribute(attributes, IFA_ADDRESS);
    const auto owner = interfaces.find(header.ifa_index);
    if (owner == interfaces.end() || (header.ifa_family != AF_INET && header.ifa_family != AF_INET6) ||
        (header.ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED)) != 0)
      return;
    const Endpoint address = Endpoint::from_address(bytes, 0, header.ifa_index);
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

InterfaceWatch::InterfaceWatch(EventLoop& loop, std::function<void()> on_change)
    : socket_(open_netlink(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR)),
      readiness_(loop, socket_.descriptor()),
      on_change_(std::move(on_change)) {
  wait();
}

// The notices are dropped unread: a fresh list is right even when some were lost.
void InterfaceWatch::wait() {
  readiness_.when_readable([this] {
    for (int i = 0; i < kNoticesPerTurn; ++i) {
      if (recv(socket_.descriptor(), nullptr, 0, MSG_DONTWAIT) < 0 && errno != ENOBUFS) break;
    }
    wait();
    on_change_();
  });
}

}  // namespace freshet::net
