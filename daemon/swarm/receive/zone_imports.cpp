#include "daemon/swarm/receive/zone_imports.hpp"

#include "daemon/swarm/receive/rendezvous.hpp"

namespace freshet::swarm {
namespace {

// Busy uplinks alone make the paths of one rack differ by two or three times.
constexpr int kMisleadingRatio = 4;

}  // namespace

// Zones are wrong if most of our own is far slower than some other. If they were right after all, ignoring
// them fills the trunk, and the other zones soon seem slow again.
bool ZoneImports::labels_mislead() const {
  Duration quickest_remote = Duration::max();
  std::vector<Duration> of_mates;
  for (const auto& [peer, neighbour] : state_.neighbours) {
    const Duration latency = flow_.latency(peer);
    if (latency == Duration{} || neighbour.state.is_origin || neighbour.is_snubbed) continue;
    if (neighbour.zone == state_.config.zone) {
      of_mates.push_back(latency);
    } else {
      quickest_remote = std::min(quickest_remote, latency);
    }
  }
  const auto slow = std::ranges::count_if(
      of_mates, [&](Duration latency) { return latency / kMisleadingRatio > quickest_remote; });
  return 2 * static_cast<std::size_t>(slow) > of_mates.size();
}

bool ZoneImports::may_feed_us(const Neighbour& neighbour) {
  if (neighbour.is_snubbed || (neighbour.state.is_origin && neighbour.holdings.is_empty())) return false;
  const Instant silent_at = neighbour.last_news + kMaxSilence;
  if (state_.now >= silent_at) return neighbour.holdings.blocks() > state_.inventory.blocks_held();
  next_silence_ = std::min(next_silence_, silent_at);
  return true;
}

bool ZoneImports::refresh() {
  const ZoneId own = state_.config.zone;
  if (state_.neighbours.empty() || last_payload_ == Instant{}) last_payload_ = state_.now;
  next_silence_ = kNever;
  bool has_mates = role_ == protocol::ZoneRole::kNewcomer;
  bool has_others = false;
  std::optional<ZoneId> upstream;
  std::vector<NodeId> importers;
  for (const auto& [peer, neighbour] : state_.neighbours) {
    if (neighbour.zone == own) {
      has_mates |= !neighbour.state.is_origin;
      if (neighbour.state.imports && !neighbour.is_snubbed && neighbour.gives_back())
        importers.push_back(neighbour.node);
      continue;
    }
    has_others = true;
    const bool is_nearer = !upstream || protocol::upstream_distance(own, neighbour.zone) <
                                            protocol::upstream_distance(own, *upstream);
    if (role_ == protocol::ZoneRole::kGateway && is_nearer && may_feed_us(neighbour))
      upstream = neighbour.zone;
  }
  const bool uses_zones = has_mates && has_others && !labels_mislead();
  if (!uses_zones) upstream.reset();
  const auto found = std::tie(uses_zones, upstream, importers);
  auto known = std::tie(uses_zones_, upstream_, other_importers_);
  if (known == found) return false;
  known = found;
  return true;
}

ZoneImports::Turns ZoneImports::turns(Generation generation, const BlockMask& blocks) const {
  Turns turns;
  const Rendezvous order(state_.config.node, state_.geometry, generation);
  for_each_block(blocks, [&](std::size_t block) {
    turns.at(order.place(block, other_importers_, turns.size() - 1)).set(block);
  });
  return turns;
}

bool ZoneImports::leaves_to_others(const Neighbour& neighbour, Generation generation,
                                   std::size_t block) const {
  if (neighbour.zone == state_.config.zone || !neighbour.state.imports) return false;
  const Rendezvous order(neighbour.node, state_.geometry, generation);
  return std::ranges::any_of(state_.neighbours, [&](const auto& entry) {
    const Neighbour& other = entry.second;
    return other.zone == neighbour.zone && other.state.imports && order.place(block, {&other.node, 1}, 1) > 0;
  });
}

}  // namespace freshet::swarm
