#include "daemon/net/multicast_socket.hpp"

#include <system_error>

#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include "daemon/net/socket_option.hpp"

namespace freshet::net {
namespace {

constexpr int kOn = 1;
constexpr int kOff = 0;
constexpr int kHops = 1;
// 30 ms of 1 Gbit/s. Only root gets more than net.core.rmem_max, which on older kernels is 208 KiB.
constexpr int kListenerBufferBytes = 4 << 20;
constexpr std::size_t kReadsAtOnce = 16;
constexpr std::size_t kMaxReadBytes = 1 << 16;  // The kernel may join datagrams up to this.

template <class Result>
Result checked(Result result) {
  if (result < 0) throw Error(std::generic_category().message(errno));
  return result;
}

template <class Value>
void set_option(int socket, int level, int name, const Value& value) {
  checked(setsockopt(socket, level, name, &value, sizeof value));
}

struct GroupAddress {
  GroupAddress(const Network& network, const Endpoint& group) {
    auto* bytes = reinterpret_cast<std::uint8_t*>(&storage);
    if (group.is_v4()) {
      store_le(bytes, sockaddr_in{AF_INET, htons(group.port), load_le<in_addr>(&group.address[12])});
    } else {
      store_le(bytes, sockaddr_in6{AF_INET6, htons(group.port), 0, load_le<in6_addr>(group.address.data()),
                                   network.index});
    }
  }

  sockaddr_storage storage{};
};

ip_mreqn membership_v4(const Network& network, const Endpoint& group) {
  return {.imr_multiaddr = load_le<in_addr>(&group.address[12]),
          .imr_address = network.source.is_v4() ? load_le<in_addr>(&network.source.address[12]) : in_addr{},
          .imr_ifindex = static_cast<int>(network.index)};
}

// Bound to the group, a socket gets no unicast, which could come from beyond the LAN. In IPv6 that also ties
// it to the interface.
void join_group(int socket, const Network& network, const Endpoint& group) {
  const GroupAddress address(network, group);
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, kOn);
  // Or it hears wherever any socket has joined.
  if (group.is_v4()) set_option(socket, IPPROTO_IP, IP_MULTICAST_ALL, kOff);
  checked(bind(socket, reinterpret_cast<const sockaddr*>(&address.storage), sizeof address.storage));
  if (group.is_v4()) {
    set_option(socket, IPPROTO_IP, IP_ADD_MEMBERSHIP, membership_v4(network, group));
  } else {
    set_option(socket, IPPROTO_IPV6, IPV6_JOIN_GROUP,
               ipv6_mreq{load_le<in6_addr>(group.address.data()), network.index});
  }
}

void prepare_to_send(int socket, const Network& network, const Endpoint& group) {
  if (group.is_v4()) {
    set_option(socket, IPPROTO_IP, IP_MULTICAST_IF,
               membership_v4(network, group));  // And the source address.
    set_option(socket, IPPROTO_IP, IP_MULTICAST_TTL, kHops);
    set_option(socket, IPPROTO_IP, IP_MULTICAST_LOOP, kOn);
  } else {
    set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, kHops);
    set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, kOn);
  }
}

struct ControlMessages {
  template <class Value>
  void add(int level, int type, const Value& value) {
    store_le(&bytes.at(size), cmsghdr{CMSG_LEN(sizeof value), level, type});
    store_le(&bytes.at(size + CMSG_LEN(0)), value);
    size += CMSG_SPACE(sizeof value);
  }

  alignas(
      cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof(in6_pktinfo)) + CMSG_SPACE(sizeof(int))> bytes{};
  std::size_t size = 0;
};

template <class Span>
void split_onto(std::vector<Span>& parts, Span bytes, std::size_t size) {
  for (; !bytes.empty(); bytes = bytes.subspan(parts.back().size()))
    parts.push_back(bytes.first(std::min(size, bytes.size())));
}

}  // namespace

MulticastSocket::MulticastSocket(const Network& network, const Endpoint& group, Role role)
    : network_(network),
      group_(group),
      socket_(
          checked(socket(group.is_v4() ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
          network.name) {
  if (role != Role::kSender) join_group(descriptor(), network, group);
  if (role != Role::kListener) {
    prepare_to_send(descriptor(), network, group);
    return;
  }
  if (!try_set_option(descriptor(), SOL_SOCKET, SO_RCVBUFFORCE, kListenerBufferBytes))
    set_option(descriptor(), SOL_SOCKET, SO_RCVBUF, kListenerBufferBytes);
  try_set_option(descriptor(), IPPROTO_UDP, UDP_GRO, kOn);  // Datagrams come singly without it.
}

int MulticastSocket::send_parts(std::span<const ByteView> parts,
                                std::optional<std::uint16_t> segment_bytes) const {
  GroupAddress address(network_, group_);
  ControlMessages control;
  // IPv6 takes its source address with each datagram.
  if (!group_.is_v4()) {
    control.add(IPPROTO_IPV6, IPV6_PKTINFO,
                in6_pktinfo{load_le<in6_addr>(network_.source.address.data()), network_.index});
  }
  if (segment_bytes) control.add(IPPROTO_UDP, UDP_SEGMENT, *segment_bytes);
  std::vector<iovec> bodies(parts.size());
  std::vector<mmsghdr> messages(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    bodies[i] = {const_cast<std::uint8_t*>(parts[i].data()), parts[i].size()};
    messages[i].msg_hdr = {.msg_name = &address.storage,
                           .msg_namelen = sizeof address.storage,
                           .msg_iov = &bodies[i],
                           .msg_iovlen = 1,
                           .msg_control = control.bytes.data(),
                           .msg_controllen = control.size};
  }
  return sendmmsg(descriptor(), messages.data(), static_cast<unsigned>(messages.size()), 0);
}

void MulticastSocket::send(ByteView datagram) const { checked(send_parts({&datagram, 1}, {})); }

std::size_t MulticastSocket::send_burst(ByteView datagrams, std::size_t datagram_bytes) {
  const auto is_full = [] { return errno == EAGAIN; };
  if (can_segment_ && datagrams.size() > datagram_bytes) {
    if (send_parts({&datagrams, 1}, static_cast<std::uint16_t>(datagram_bytes)) == 1) return datagrams.size();
    if (is_full()) return 0;
    can_segment_ = errno != EIO;  // The interface does not offload checksums.
  }
  std::vector<ByteView> parts;
  split_onto(parts, datagrams, datagram_bytes);
  const int sent = send_parts(parts, {});
  return sent < 0 && is_full() ? 0 : std::min(datagrams.size(), checked(sent) * datagram_bytes);
}

std::optional<MulticastSocket::Received> MulticastSocket::receive(MutableBytes buffer) const {
  sockaddr_storage storage{};
  auto* from = reinterpret_cast<sockaddr*>(&storage);
  socklen_t from_size = sizeof storage;
  const ssize_t size = recvfrom(descriptor(), buffer.data(), buffer.size(), 0, from, &from_size);
  if (size < 0) return std::nullopt;
  return Received{buffer.first(size), Endpoint::from_socket(from, 0).value_or(Endpoint{})};
}

std::span<const MutableBytes> MulticastSocket::receive_bursts(Inbox& inbox) const {
  inbox.buffers.resize(kReadsAtOnce * kMaxReadBytes);
  inbox.datagrams.clear();
  std::array<iovec, kReadsAtOnce> bodies{};
  std::array<ControlMessages, kReadsAtOnce> controls{};
  std::array<mmsghdr, kReadsAtOnce> messages{};
  for (std::size_t i = 0; i < kReadsAtOnce; ++i) {
    bodies.at(i) = {&inbox.buffers[i * kMaxReadBytes], kMaxReadBytes};
    messages.at(i).msg_hdr = {.msg_iov = &bodies.at(i),
                              .msg_iovlen = 1,
                              .msg_control = controls.at(i).bytes.data(),
                              .msg_controllen = controls.at(i).bytes.size()};
  }
  const int count = recvmmsg(descriptor(), messages.data(), kReadsAtOnce, 0, nullptr);
  for (int i = 0; i < count; ++i) {
    const mmsghdr& message = messages.at(i);
    // The only control message that is asked for gives the size of the datagrams that were joined.
    const std::size_t size = message.msg_hdr.msg_controllen > 0
                                 ? load_le<int>(&controls.at(i).bytes[CMSG_LEN(0)])
                                 : message.msg_len;
    split_onto(inbox.datagrams, MutableBytes(&inbox.buffers[i * kMaxReadBytes], message.msg_len), size);
  }
  return inbox.datagrams;
}

}  // namespace freshet::net
