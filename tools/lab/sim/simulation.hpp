// Real sessions, with their engines, coders and hashes, on simulated machines. Blocks are tiny, and take the
// time of full ones on a link. The same scenario gives the same outcome.
#pragma once

#include <functional>
#include <set>

#include "tools/lab/sim/scenario.hpp"

namespace freshet::lab {

// Times are seconds from the start. Pollution is judged by the true content, at honest fetchers only.
struct FetcherOutcome {
  double joined = 0;               // Or was to, had it not died.
  std::optional<double> finished;  // With the right bytes.
  bool died = false;
  std::uint64_t polluted_kept = 0;  // Packets that it took for good.
  std::uint64_t polluted_sent = 0;
  std::uint64_t polluted_written = 0;
  std::uint64_t wasted_bytes = 0;  // Received, and rejected, useless, or lost in a decoding that failed.
  swarm::Counters counters;
};

// Totals so far.
struct Sample {
  double seconds = 0;
  std::size_t polluted_peers = 0;
  std::uint64_t polluted_packets = 0;
  std::uint64_t wasted_bytes = 0;
  std::size_t finished_peers = 0;
};

struct Outcome {
  Defence defence;
  // The largest of: the size over the seed's uplink; over the slowest downlink; all honest copies over the
  // sum of honest uplinks, unless the seed multicasts; the size over a trunk.
  double floor_seconds = 0;
  double seconds = 0;  // Until the last survivor finished, or the run was cut off.
  bool all_finished = false;
  double seed_copies = 0;
  double seed_received_copies = 0;    // All that came down its link: reports, requests and acknowledgements.
  std::optional<double> rack_copies;  // The most that entered any rack, if there are several.
  std::optional<double> seed_left;
  std::vector<FetcherOutcome> fetchers;
  std::vector<Sample> samples;
  std::vector<double> seconds_to_ban;  // For each ban of an attacker, from its first lie to that peer.
  std::size_t honest_bans = 0;         // Of honest peers, by honest peers.
};

// The swarm at one moment. Host 0 is the seed, and the fetchers and then the attackers follow.
struct Frame {
  struct Host {
    bool is_running = false;
    double share_held = 0;
    std::uint64_t polluted_packets = 0;
  };
  using Pair = std::pair<std::size_t, std::size_t>;

  double seconds = 0;
  std::vector<Host> hosts;
  std::set<Pair> links;  // The lower host first.
  std::set<Pair> bans;   // So far: a fetcher, and whom it has banned.
};

// Either may be null.
struct Observer {
  std::function<bool(double share_done)> goes_on;  // After each sample. False cuts the run off.
  std::function<void(const Frame&)> on_frame;      // At most some hundreds of times, and at the end.
};

// With a spare core, a large swarm runs on two. Throws Error if the profile cannot be loaded.
Outcome simulate(const Scenario& scenario, const Defence& defence, const Observer& observer = {},
                 bool has_spare_core = true);

}  // namespace freshet::lab
