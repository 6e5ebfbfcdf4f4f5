#include "daemon/session/uplink_choice.hpp"

#include <utility>

namespace freshet::session {
namespace {

using namespace std::chrono_literals;

// A neighbour that gains fewer blocks in this time, 1 MB/s by default, has no good source but the seed.
constexpr Duration kStarvationTime = 3s;
constexpr std::uint64_t kStarvationBlocks = 48;
// A pause lasts so long after the last upload has left. What 40 neighbours have under way takes about two
// seconds at 100 Mbit/s.
constexpr Duration kPauseTime = 500ms;
constexpr Duration kMaxPauseTime = 4s;
// Where the network carries multicast slowly, each pause costs the swarm its time.
constexpr Duration kFirstPauseBackoff = 4s;
constexpr Duration kMaxPauseBackoff = 64s;
// Short beside the second over which rates are compared.
constexpr Duration kSampleInterval = 50ms;

std::map<PeerId, std::uint64_t> blocks_held_by(const swarm::Engine& engine, std::span<const PeerId> peers) {
  std::map<PeerId, std::uint64_t> held;
  for (const PeerId peer : peers) held[peer] = engine.blocks_held_by(peer);
  return held;
}

}  // namespace

void UplinkChoice::measure_gain(Instant now, const swarm::Engine& engine, std::span<const PeerId> waiting) {
  if (now - sampled_ < kSampleInterval) return;
  sampled_ = now;
  const BlocksHeld before = std::exchange(held_at_sample_, blocks_held_by(engine, waiting));
  std::uint64_t blocks = 0;
  for (const auto& [peer, held] : held_at_sample_) {
    if (before.contains(peer)) blocks += held - std::min(held, before.at(peer));
  }
  gained_.add(now, blocks * block_bytes_ / std::max<std::size_t>(1, waiting.size()));
}

// A stream yields to the seed's own uploads as to any TCP. So once they have taken over, as after an outage,
// it would stay slow unless they made way. They need not where the swarm passes on most of what it is sent.
bool UplinkChoice::pause_uploads(Instant now, swarm::Engine& engine, std::uint64_t uploaded,
                                 const Streams& streams) {
  const bool is_due =
      now >= pause_end_ + pause_backoff_ &&
      uploaded_.bytes_per_second(now) > std::max(streams.bytes_per_second, 2 * gained_.bytes_per_second(now));
  if (is_due) {
    pause_start_ = now;
    pause_backoff_ = std::clamp(2 * pause_backoff_, kFirstPauseBackoff, kMaxPauseBackoff);
    held_at_review_.clear();  // What they gained without the stream does not show that they starve beside it.
  } else if (now >= pause_end_) {
    return false;
  }
  for (const PeerId peer : streams.hearing) {
    if (engine.awaits_offers(peer)) engine.hide_holdings_from(peer);
  }
  if (!is_due && uploaded == 0) return false;
  pause_end_ = std::min(now + kPauseTime, pause_start_ + kMaxPauseTime);
  return true;
}

void UplinkChoice::serve_starving(Instant now, swarm::Engine& engine, std::span<const PeerId> waiting,
                                  bool is_held) {
  if (now - reviewed_ < kStarvationTime) return;
  reviewed_ = now;
  const BlocksHeld before = std::exchange(held_at_review_, blocks_held_by(engine, waiting));
  for (const auto& [peer, held] : held_at_review_) {
    if (is_held && before.contains(peer) && held < before.at(peer) + kStarvationBlocks)
      engine.show_holdings_to(peer);
  }
}

bool UplinkChoice::advance(Instant now, swarm::Engine& engine, std::vector<PeerId> neighbours,
                           const Streams& streams) {
  std::erase_if(neighbours, [&](PeerId peer) { return !engine.awaits_offers(peer); });
  const auto is_enough = [&](std::size_t peers) { return peers > 0 && 2 * peers >= neighbours.size(); };
  const std::uint64_t uploaded = engine.counters().packets_sent * block_bytes_ - uploaded_.total();
  uploaded_.add(now, uploaded);
  measure_gain(now, engine, neighbours);
  const bool is_heard = is_enough(streams.hearing.size());
  const bool was_held_back = is_heard && pause_uploads(now, engine, uploaded, streams);
  const bool is_held = is_enough(streams.served) || (is_heard && now < pause_end_);
  engine.hold_offers(is_held);
  serve_starving(now, engine, neighbours, is_held);
  return was_held_back;
}

}  // namespace freshet::session
