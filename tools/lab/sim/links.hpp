// A switched LAN: each machine has an uplink and a downlink, on which packets queue, and nothing is lost.
#pragma once

#include "daemon/net/connection.hpp"
#include "tools/lab/sim/scenario.hpp"
#include "tools/lab/sim/timeline.hpp"

namespace freshet::lab {

inline constexpr std::uint32_t kSimulatedBlockWords = 2;
inline constexpr std::size_t kBlockScale = manifest::kDefaultBlockWords / kSimulatedBlockWords;
inline constexpr double kWireBytesPerByte = 1514.0 / 1448;  // Ethernet, IP and TCP.

class Link {
 public:
  explicit Link(double bytes_per_second) : bytes_per_second_(bytes_per_second) {}

  // Returns when the bytes have passed.
  Instant carry(Instant from, double bytes) {
    const std::chrono::duration<double> time(bytes / bytes_per_second_);
    return free_at_ = std::max(free_at_, from) + std::chrono::duration_cast<Duration>(time);
  }
  [[nodiscard]] Instant free_at() const { return free_at_; }

 private:
  double bytes_per_second_;
  Instant free_at_{};
};

// A place on the network, which one process after another may use.
struct Port {
  Port(Timeline& timeline, const LinkRates& rates)
      : site(timeline.add_site()), up(rates.up), down(rates.down) {}

  Timeline::Site site;
  Link up;
  Link down;
  double idle_share = 0;  // How often the uplink was idle when a packet came for it, smoothed.
};

struct Terminal {
  Port* port;
  protocol::PeerName name;
  Endpoint listener;
};

// The end at `one`, and the end at `other`.
std::pair<net::ConnectionRef, net::ConnectionRef> connect(Duration delay, const Terminal& one,
                                                          const Terminal& other, const Digest& session_tag);

}  // namespace freshet::lab
