#include "tools/lab/sim/experiment.hpp"

#include <algorithm>
#include <set>

#include "core/coding/words.hpp"
#include "daemon/base/text.hpp"
#include "daemon/base/units.hpp"
#include "daemon/peers/peer_manager.hpp"

namespace freshet::lab {
namespace {

constexpr std::size_t kMaxDefences = 8;
constexpr double kBlockBytes = manifest::kDefaultBlockWords * kSourceWordBytes;
constexpr double kMaxMemoryBytes = 4e9;

// At worst every peer holds a whole coefficient vector for every block.
double memory_bytes(const Scenario& scenario) {
  constexpr double kCoefficientBytes = 32;
  constexpr double kOtherBytesPerBlock = 256;
  const auto peers = static_cast<double>(1 + count_fetchers(scenario) + scenario.attackers.count);
  const double blocks = static_cast<double>(scenario.bytes) / kBlockBytes;
  return peers * blocks * (kOtherBytesPerBlock + kCoefficientBytes * scenario.generation_blocks);
}

double slowest_rate(const Scenario& scenario) {
  double slowest = std::min({scenario.seed_link.up, scenario.seed_link.down, scenario.attackers.link.up,
                             scenario.attackers.link.down});
  for (const PeerGroup& group : scenario.fetchers)
    slowest = std::min({slowest, group.link.up, group.link.down});
  return slowest;
}

std::optional<std::string> find_excess(const Scenario& scenario) {
  const std::size_t peers = count_fetchers(scenario) + scenario.attackers.count;
  if (peers > kMaxSimulatedPeers)
    return concat(peers, " fetchers and attackers are too many; use at most ", kMaxSimulatedPeers);
  if (memory_bytes(scenario) > kMaxMemoryBytes) {
    return concat("this could take ", human_bytes(memory_bytes(scenario)), " of memory, over the limit of ",
                  human_bytes(kMaxMemoryBytes), "; use fewer peers, a smaller size or smaller generations");
  }
  if (std::max(kBlockBytes, static_cast<double>(scenario.bytes)) / slowest_rate(scenario) > kMaxSeconds)
    return "one copy takes over a day on the slowest link; use faster links or a smaller size";
  return std::nullopt;
}

std::optional<std::string> find_churn_conflict(const Scenario& scenario) {
  const std::size_t fetchers = count_fetchers(scenario);
  if (scenario.deaths > fetchers)
    return concat(scenario.deaths, " deaths are more than the ", fetchers,
                  " fetchers; use fewer deaths or more peers");
  std::set<std::size_t> seen;
  for (const std::size_t victim : scenario.victims) {
    if (victim >= fetchers)
      return concat("victim ", victim, " is no fetcher; use numbers from 0 to ", fetchers - 1);
    if (!seen.insert(victim).second) return concat("victim ", victim, " is listed twice; list it once");
  }
  if (scenario.leave_when_safe && *scenario.leave_when_safe >= fetchers) {
    return concat("the seed is never safe from losing ", *scenario.leave_when_safe, " of ", fetchers,
                  " fetchers; use a lower leave-when-safe or more peers");
  }
  return std::nullopt;
}

}  // namespace

const std::size_t kMaxLosses = peers::kMaxNeighbours - 1;

std::optional<std::uint64_t> parse_content_size(std::string_view text) {
  const std::optional<std::uint64_t> bytes = parse_size(text);
  return bytes == 0U ? std::nullopt : bytes;
}

std::size_t count_fetchers(const Scenario& scenario) {
  std::size_t count = 0;
  for (const PeerGroup& group : scenario.fetchers) count += group.count;
  return count;
}

std::optional<std::string> find_conflict(const Experiment& experiment) {
  if (experiment.defences.empty() || experiment.defences.size() > kMaxDefences)
    return concat("there are ", experiment.defences.size(), " defences; list from 1 to ", kMaxDefences);
  std::set<std::string> seen;
  for (const Defence& defence : experiment.defences) {
    if (!seen.insert(defence.name()).second)
      return concat("defence ", defence.name(), " is listed twice; list it once");
  }
  if (auto excess = find_excess(experiment.scenario)) return excess;
  return find_churn_conflict(experiment.scenario);
}

}  // namespace freshet::lab
