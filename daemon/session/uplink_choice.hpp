#pragma once

#include <map>
#include <span>

#include "daemon/base/meter.hpp"
#include "daemon/swarm/engine.hpp"

namespace freshet::session {

// Decides whether a seed's uplink goes to its streams or to the swarm. The streams get it only while they
// serve at least half of the neighbours that wait, or one listener could starve all the others.
class UplinkChoice {
 public:
  struct Streams {
    std::size_t served = 0;       // Neighbours that they serve at a useful rate, or are about to.
    std::vector<PeerId> hearing;  // Those that they have more for, at any rate.
    double bytes_per_second = 0;
  };

  explicit UplinkChoice(std::size_t block_bytes) : block_bytes_(block_bytes) {}

  // Returns whether uploads that are now ending have held the streams back, so that a low rate means nothing.
  bool advance(Instant now, swarm::Engine& engine, std::vector<PeerId> neighbours, const Streams& streams);

 private:
  using BlocksHeld = std::map<PeerId, std::uint64_t>;

  void measure_gain(Instant now, const swarm::Engine& engine, std::span<const PeerId> waiting);
  bool pause_uploads(Instant now, swarm::Engine& engine, std::uint64_t uploaded, const Streams& streams);
  void serve_starving(Instant now, swarm::Engine& engine, std::span<const PeerId> waiting, bool is_held);

  std::size_t block_bytes_;
  Meter uploaded_;  // To the swarm.
  Meter gained_;    // By the mean neighbour, from all sources.
  BlocksHeld held_at_sample_;
  Instant sampled_{};
  Instant pause_start_{};
  Instant pause_end_{};
  Duration pause_backoff_{};
  BlocksHeld held_at_review_;
  Instant reviewed_{};
};

}  // namespace freshet::session
