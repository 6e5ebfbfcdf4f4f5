// A switched LAN. Each machine has an uplink and a downlink, and each rack a trunk. Packets queue on them,
// and a connection loses none.
#pragma once

#include "daemon/net/host.hpp"
#include "tools/lab/sim/scenario.hpp"
#include "tools/lab/sim/timeline.hpp"

namespace freshet::lab {

inline constexpr std::uint32_t kSimulatedBlockWords = 2;
inline constexpr std::size_t kBlockScale = manifest::kDefaultBlockWords / kSimulatedBlockWords;
inline constexpr double kWireBytesPerByte = 1514.0 / 1448;  // Ethernet, IP and TCP.

// How many bytes things take on a link.
struct WireModel {
  double per_payload_byte = kBlockScale * kWireBytesPerByte;
  double per_record = 0;
  double per_message_byte = 1;
  double per_message = 4 + 22 + 66;  // Its length, TLS, and the packet's headers.
  double acknowledgement_share = 0.006;
  double datagram_loss = 0;  // At each listener of a group.
  Instant outage_start{};    // No datagram arrives between these two.
  Instant outage_end{};
};

class Link {
 public:
  explicit Link(double bytes_per_second) : bytes_per_second_(bytes_per_second) {}

  // Returns when the bytes have passed.
  Instant carry(Instant from, double bytes) {
    bytes_carried_ += bytes;
    return free_at_ = std::max(free_at_, from) + time_for(bytes);
  }
  [[nodiscard]] Duration time_for(double bytes) const { return from_seconds(bytes / bytes_per_second_); }
  [[nodiscard]] Instant free_at() const { return free_at_; }
  [[nodiscard]] double bytes_carried() const { return bytes_carried_; }

 private:
  double bytes_per_second_;
  double bytes_carried_ = 0;
  Instant free_at_{};
};

struct GroupMember;

// A cable: from a machine to its switch, or from a rack's switch to the core. One process after another may
// use a machine's.
struct Port {
  Port(Timeline& timeline, const LinkRates& rates, Port* rack_trunk = nullptr)
      : site(timeline.add_site()), up(rates.up), down(rates.down), trunk(rack_trunk) {}

  // For what the process does. It waits while that is frozen.
  template <class Work>
  void run_at(Instant time, Work work) {
    site.at(time, [this, work = std::move(work)]() mutable {
      if (site.now() < frozen_until) return run_at(frozen_until, std::move(work));
      work();
    });
  }

  Timeline::Site site;
  Link up;
  Link down;
  Port* trunk;  // Null where there is one switch.
  Instant frozen_until{};
  std::vector<std::weak_ptr<GroupMember>> members;
};

struct Terminal {
  Port* port;
  protocol::PeerName name;
  Endpoint listener;
  std::string zone;
  net::Host* host;  // It outlives every handler of its connections.
};

// The end at `one`, and the end at `other`. Each switch on the way adds the delay.
std::pair<net::ConnectionRef, net::ConnectionRef> connect(Duration delay, const WireModel& wire,
                                                          const Terminal& one, const Terminal& other,
                                                          const Digest& session_tag);

}  // namespace freshet::lab
