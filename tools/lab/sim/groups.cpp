#include "tools/lab/sim/groups.hpp"

#include "daemon/multicast/datagram.hpp"

namespace freshet::lab {

struct GroupMember {
  Endpoint group;
  std::shared_ptr<net::GroupSink> sink;
  std::function<void()> on_news;
  Rng rng;
};

namespace {

constexpr std::size_t kPacketHeaderBytes = 14 + 20 + 8;  // Ethernet, IP and UDP.
// That of a slice of one word.
constexpr std::uint32_t kSimulatedMtu = 20 + 8 + multicast::kDatagramOverheadBytes + kCodedWordBytes;
constexpr Duration kSwitchQueue = std::chrono::milliseconds(20);  // As on the test bed.
constexpr double kSocketBufferBytes = 200e3;                      // Linux's default.

// Some of a burst's datagrams on their way.
struct Flight {
  Endpoint group;
  std::shared_ptr<const std::vector<Bytes>> datagrams;
  std::size_t count;
  Instant last_bit{};
};

// As with a record, a switch passes it on as it comes. Returns when its first bit leaves.
Instant cross_link(Link& link, const WireModel& wire, Instant now, Flight& flight,
                   Duration queue = kSwitchQueue) {
  const Instant start = std::max(now, link.free_at());
  std::size_t passed = 0;
  for (; passed < flight.count && link.free_at() <= now + queue; ++passed) {
    const auto body =
        static_cast<double>((*flight.datagrams)[passed].size() - multicast::kDatagramOverheadBytes);
    const double bytes = body * wire.per_payload_byte / kWireBytesPerByte +
                         multicast::kDatagramOverheadBytes + kPacketHeaderBytes;
    flight.last_bit = std::max(flight.last_bit, link.carry(now, bytes));
  }
  flight.count = passed;
  return start;
}

void deliver_flight(Port& port, const WireModel& wire, Flight flight) {
  const auto has_joined = [group = flight.group](const std::weak_ptr<GroupMember>& weak) {
    const auto member = weak.lock();
    return member && member->group == group;
  };
  if (std::ranges::none_of(port.members, has_joined)) return;
  if (port.site.now() >= wire.outage_start && port.site.now() < wire.outage_end) return;
  cross_link(port.down, wire, port.site.now(), flight);
  port.site.at(flight.last_bit, [&port, &wire, has_joined, flight] {
    if (port.site.now() < port.frozen_until) return;
    for (const std::weak_ptr<GroupMember>& weak : std::vector(port.members)) {
      if (!has_joined(weak)) continue;
      const auto member = weak.lock();
      Bytes copy;  // Each opens them in place.
      copy.reserve(flight.count * flight.datagrams->front().size());
      std::vector<MutableBytes> heard;
      for (const Bytes& datagram : std::span(*flight.datagrams).first(flight.count)) {
        if (member->rng.chance(wire.datagram_loss)) continue;
        append(copy, datagram);
        heard.push_back(MutableBytes(copy).last(datagram.size()));
      }
      if (member->sink->receive(port.site.now(), heard)) member->on_news();
    }
  });
}

void flood_rack(const SimulatedGroups::Lan& lan, Port& from, const Port* trunk, Instant start,
                const Flight& flight) {
  for (Port& port : lan.ports) {
    if (port.trunk == trunk && &port != &from)
      from.site.send(port.site, start + lan.delay,
                     [&port, &wire = lan.wire, flight] { deliver_flight(port, wire, flight); });
  }
}

void flood_other_racks(const SimulatedGroups::Lan& lan, Port& own, Flight flight) {
  const Instant start = cross_link(own.up, lan.wire, own.site.now(), flight);
  for (Port& trunk : lan.ports) {
    if (trunk.trunk != nullptr) break;  // The trunks come first.
    if (&trunk == &own) continue;
    own.site.send(trunk.site, start + lan.delay, [lan, &trunk, flight]() mutable {
      const Instant passed = cross_link(trunk.down, lan.wire, trunk.site.now(), flight);
      flood_rack(lan, trunk, &trunk, passed, flight);
    });
  }
}

class SimulatedSender final : public net::GroupHandle {
 public:
  SimulatedSender(const SimulatedGroups::Lan& lan, Port& port, net::Host& host, const Endpoint& group,
                  std::shared_ptr<net::GroupSource> source)
      : lan_(lan),
        port_(port),
        group_(group),
        source_(std::move(source)),
        timer_(host.make_timer([this] { send_due(); })) {
    timer_->wake_soon();
  }

  void wake() override { timer_->wake_soon(); }

 private:
  // Only a socket's own bursts fill its buffer, not the packets of others that wait at the same link.
  struct Unsent {
    Instant leaves;
    double bytes;
  };

  void send_due() {
    const Instant now = port_.site.now();
    for (; !unsent_.empty() && unsent_.front().leaves <= now; unsent_.pop_front())
      unsent_bytes_ -= unsent_.front().bytes;
    if (unsent_bytes_ > kSocketBufferBytes) {
      source_->on_blocked();
      return timer_->wake_by(unsent_.front().leaves);
    }
    net::Burst burst;
    timer_->wake_by(std::max(now, source_->next_burst(now, burst)));
    const auto datagrams = std::make_shared<std::vector<Bytes>>();
    for (ByteView rest = burst.bytes; !rest.empty(); rest = rest.subspan(datagrams->back().size())) {
      const ByteView next = rest.first(std::min(rest.size(), burst.datagram_bytes));
      datagrams->emplace_back(next.begin(), next.end());
    }
    if (datagrams->empty()) return;
    Flight flight{group_, datagrams, datagrams->size()};
    const double carried = port_.up.bytes_carried();
    const Instant start = cross_link(port_.up, lan_.wire, now, flight, std::chrono::hours(1));
    unsent_bytes_ += unsent_.emplace_back(Unsent{flight.last_bit, port_.up.bytes_carried() - carried}).bytes;
    flood_rack(lan_, port_, port_.trunk, start, flight);
    if (lan_.ports.size() > 1 && lan_.ports[1].trunk == nullptr) {
      port_.site.send(port_.trunk->site, start + lan_.delay,
                      [lan = lan_, trunk = port_.trunk, flight] { flood_other_racks(lan, *trunk, flight); });
    }
  }

  SimulatedGroups::Lan lan_;
  Port& port_;
  Endpoint group_;
  std::shared_ptr<net::GroupSource> source_;
  std::deque<Unsent> unsent_;
  double unsent_bytes_ = 0;
  std::unique_ptr<net::Timer> timer_;
};

struct SimulatedMembership final : net::GroupHandle {
  explicit SimulatedMembership(GroupMember joined)
      : member(std::make_shared<GroupMember>(std::move(joined))) {}

  void wake() override {}

  std::shared_ptr<GroupMember> member;
};

}  // namespace

std::optional<net::Network> SimulatedGroups::network_of(const Endpoint& /*peer*/) {
  return net::Network{1, "lan", host_.listener(), kSimulatedMtu};
}

std::unique_ptr<net::GroupHandle> SimulatedGroups::send(const net::Network& /*network*/,
                                                        const Endpoint& group,
                                                        std::shared_ptr<net::GroupSource> source) {
  return std::make_unique<SimulatedSender>(lan_, port_, host_, group, std::move(source));
}

std::unique_ptr<net::GroupHandle> SimulatedGroups::join(const net::Network& /*network*/,
                                                        const Endpoint& group,
                                                        std::shared_ptr<net::GroupSink> sink,
                                                        std::function<void()> on_news) {
  auto membership = std::make_unique<SimulatedMembership>(
      GroupMember{group, std::move(sink), std::move(on_news), host_.make_rng()});
  std::erase_if(port_.members, std::mem_fn(&std::weak_ptr<GroupMember>::expired));
  port_.members.push_back(membership->member);
  return membership;
}

}  // namespace freshet::lab
