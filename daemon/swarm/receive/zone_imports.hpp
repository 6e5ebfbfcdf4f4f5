#pragma once

#include "daemon/swarm/flow_control.hpp"
#include "daemon/swarm/state.hpp"

namespace freshet::swarm {

// Shares out the work of bringing blocks into a zone, so that one copy crosses its trunk.
//
// A zone's gateways import from the zone before it in the ring, and rendezvous hashing puts them in an order
// for each block. The first imports it at once, and each of the others after one more timeout.
class ZoneImports {
 public:
  // Of one generation's blocks: those that may be imported at once, after one timeout, and so on.
  using Turns = std::array<BlockMask, 4>;

  ZoneImports(const State& state, const FlowControl& flow) : state_(state), flow_(flow) {}

  void set_role(protocol::ZoneRole role) { role_ = role; }
  void on_payload() { last_payload_ = state_.now; }
  // Looks at the neighbours again. True if the turns have changed.
  bool refresh();

  // A peer with no neighbour in its own zone has nobody to share imports with. It ignores zones, as does one
  // that finds them to be wrong.
  [[nodiscard]] bool is_remote(const Neighbour& neighbour) const {
    return uses_zones_ && neighbour.zone != state_.config.zone;
  }
  [[nodiscard]] bool imports() const { return upstream_.has_value(); }
  [[nodiscard]] bool is_upstream(const Neighbour& neighbour) const { return neighbour.zone == upstream_; }
  [[nodiscard]] Turns turns(Generation generation, const BlockMask& blocks) const;  // From upstream.
  // From then on, a peer that has received nothing takes from any zone. Sooner, it would load trunks that the
  // ring needs.
  [[nodiscard]] Instant starves_at() const { return last_payload_ + kMaxSilence; }
  [[nodiscard]] Instant deadline() const { return next_silence_; }
  // Whether a neighbour in another zone leaves this block to another gateway.
  [[nodiscard]] bool leaves_to_others(const Neighbour& neighbour, Generation generation,
                                      std::size_t block) const;

 private:
  // Longer than the last turn at an import, and than the first block takes around a ring of dozens of racks.
  static constexpr Duration kMaxSilence = 5 * kMinTimeout;

  [[nodiscard]] bool labels_mislead() const;
  bool may_feed_us(const Neighbour& neighbour);

  const State& state_;
  const FlowControl& flow_;
  Instant last_payload_{};
  Instant next_silence_ = kNever;
  protocol::ZoneRole role_ = protocol::ZoneRole::kMember;
  bool uses_zones_ = false;
  std::optional<ZoneId> upstream_;
  std::vector<NodeId> other_importers_;
};

}  // namespace freshet::swarm
