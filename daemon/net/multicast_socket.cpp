#include "daemon/net/multicast_socket.hpp"

#include <system_error>

#include <netinet/in.h>
#include <sys/socket.h>

namespace freshet::net {
namespace {

constexpr std::uint16_t kPort = 7441;
constexpr std::array<std::uint8_t, 4> kGroupV4{239, 255, 74, 41};  // Local scope, RFC 2365.
constexpr std::array<std::uint8_t, 16> kGroupV6{0xff, 0x12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x74, 0x41};
constexpr int kOn = 1;
constexpr int kOff = 0;
constexpr int kHops = 1;

template <class Result>
Result checked(Result result) {
  if (result < 0) throw Error(std::generic_category().message(errno));
  return result;
}

template <class Value>
void set_option(int socket, int level, int name, const Value& value) {
  checked(setsockopt(socket, level, name, &value, sizeof value));
}

sockaddr_in group_v4() {
  return {.sin_family = AF_INET, .sin_port = htons(kPort), .sin_addr = load_le<in_addr>(kGroupV4.data())};
}

sockaddr_in6 group_v6(const Network& network) {
  return {.sin6_family = AF_INET6,
          .sin6_port = htons(kPort),
          .sin6_addr = load_le<in6_addr>(kGroupV6.data()),
          .sin6_scope_id = network.index};
}

// Bound to the group, a socket gets no unicast, which could come from beyond the LAN.
template <class Address>
void bind_to_group(int socket, const Address& group) {
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, kOn);
  checked(bind(socket, reinterpret_cast<const sockaddr*>(&group), sizeof group));
}

void join_v4(int socket, const Network& network) {
  const ip_mreqn membership{.imr_multiaddr = group_v4().sin_addr,
                            .imr_address = load_le<in_addr>(&network.source.address[12]),
                            .imr_ifindex = static_cast<int>(network.index)};
  set_option(socket, IPPROTO_IP, IP_MULTICAST_ALL, kOff);  // Or it hears wherever any socket has joined.
  bind_to_group(socket, group_v4());
  set_option(socket, IPPROTO_IP, IP_ADD_MEMBERSHIP, membership);
  set_option(socket, IPPROTO_IP, IP_MULTICAST_IF, membership);  // This sets the source address too.
  set_option(socket, IPPROTO_IP, IP_MULTICAST_TTL, kHops);
  set_option(socket, IPPROTO_IP, IP_MULTICAST_LOOP, kOn);
}

void join_v6(int socket, const Network& network) {
  const sockaddr_in6 group = group_v6(network);
  bind_to_group(socket, group);  // The scope ties the socket to the interface.
  set_option(socket, IPPROTO_IPV6, IPV6_JOIN_GROUP, ipv6_mreq{group.sin6_addr, network.index});
  set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, kHops);
  set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, kOn);
}

void send_v4(int socket, ByteView datagram) {
  const sockaddr_in group = group_v4();
  checked(sendto(socket, datagram.data(), datagram.size(), 0, reinterpret_cast<const sockaddr*>(&group),
                 sizeof group));
}

// IPv6 takes its source address with each datagram.
void send_v6(int socket, const Network& network, ByteView datagram) {
  const in6_pktinfo source{load_le<in6_addr>(network.source.address.data()), network.index};
  alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof source)> control{};
  store_le(control.data(), cmsghdr{CMSG_LEN(sizeof source), IPPROTO_IPV6, IPV6_PKTINFO});
  store_le(&control[CMSG_LEN(0)], source);
  sockaddr_in6 group = group_v6(network);
  iovec body{const_cast<std::uint8_t*>(datagram.data()), datagram.size()};
  const msghdr message{.msg_name = &group,
                       .msg_namelen = sizeof group,
                       .msg_iov = &body,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
  checked(sendmsg(socket, &message, 0));
}

}  // namespace

MulticastSocket::MulticastSocket(const Network& network)
    : network_(network),
      socket_(checked(socket(network.source.is_v4() ? AF_INET : AF_INET6,
                             SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
              network.name) {
  if (network.source.is_v4()) {
    join_v4(descriptor(), network);
  } else {
    join_v6(descriptor(), network);
  }
}

void MulticastSocket::send(ByteView datagram) const {
  if (network_.source.is_v4()) {
    send_v4(descriptor(), datagram);
  } else {
    send_v6(descriptor(), network_, datagram);
  }
}

std::optional<MulticastSocket::Received> MulticastSocket::receive(MutableBytes buffer) const {
  sockaddr_storage storage{};
  auto* from = reinterpret_cast<sockaddr*>(&storage);
  socklen_t from_size = sizeof storage;
  const ssize_t size = recvfrom(descriptor(), buffer.data(), buffer.size(), 0, from, &from_size);
  if (size < 0) return std::nullopt;
  return Received{buffer.first(size), Endpoint::from_socket(from, 0).value_or(Endpoint{})};
}

}  // namespace freshet::net
