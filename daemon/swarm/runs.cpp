#include "daemon/swarm/runs.hpp"

#include <algorithm>
#include <bit>

namespace freshet::swarm {
namespace {

using namespace std::chrono_literals;

// With less, a node's messages take as much of a core as its payloads. With more, queues grow for little
// gain.
constexpr Duration kRunTime = 12ms;
// Shorter runs would lengthen the queues of links whose messages cost little: those below 180 Mbit/s, with
// default blocks.
constexpr std::size_t kMinRunLength = 4;
// One generation by default. Longer runs would save little more.
constexpr std::size_t kMaxRunLength = 32;

// The rate is taken over a few windows' worth of runs, or over this long if they do not come.
constexpr std::size_t kRunsPerSample = 16;
constexpr Duration kMaxSampleTime = 250ms;

constexpr std::uint64_t kStripes = 8;  // Enough writers for 100 GbE.

}  // namespace

void RunSizer::advance(Instant now, std::size_t deliveries) {
  const Duration time = now - sample_start_;
  const std::size_t packets = deliveries - deliveries_before_;
  const bool has_enough = packets >= kRunsPerSample * std::max(length_, kMinRunLength) && time >= kRunTime;
  if (!has_enough && time < kMaxSampleTime) return;
  const auto fitting = static_cast<std::size_t>(kRunTime * static_cast<Duration::rep>(packets) / time);
  // Runs shrink only when they take twice their time. A busy processor slows the link, and shorter runs would
  // make it busier still.
  const std::size_t length = std::bit_floor(std::clamp(length_, fitting, 2 * fitting));
  length_ = fitting < kMinRunLength ? 1 : std::min(length, kMaxRunLength);
  time_ = length_ > 1 ? time * static_cast<Duration::rep>(length_) / static_cast<Duration::rep>(packets)
                      : Duration{};
  is_outpaced_ = fitting >= 3 * kMaxRunLength;
  sample_start_ = now;
  deliveries_before_ = deliveries;
}

Generation Stripes::next_start(const RunSizer& runs) {
  if (!runs.is_outpaced()) return {};
  turn_ = (turn_ + 1) % kStripes;
  return Generation{static_cast<std::uint32_t>(ceil_div(generations_ * turn_, kStripes))};
}

}  // namespace freshet::swarm
