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

// At worst every peer holds a whole coefficient vector for every block that it gets as a combination.
double memory_bytes(const Scenario& scenario) {
  constexpr double kCoefficientBytes = 32;
  constexpr double kOtherBytesPerBlock = 256;
  const auto peers = static_cast<double>(1 + count_fetchers(scenario) + scenario.attackers.count);
  const double blocks = static_cast<double>(scenario.bytes) / kBlockBytes;
  const bool is_coded =
      scenario.coding == swarm::Coding::kDense || scenario.leave_when_safe || scenario.attackers.count > 0;
  return peers * blocks *
         (kOtherBytesPerBlock + (is_coded ? kCoefficientBytes * scenario.generation_blocks : 0));
}

double slowest_rate(const Scenario& scenario) {
  double slowest = std::min({scenario.seed_link.up, scenario.seed_link.down, scenario.attackers.link.up,
                             scenario.attackers.link.down, scenario.racks.trunk});
  for (const PeerGroup& group : scenario.fetchers)
    slowest = std::min({slowest, group.link.up, group.link.down});
  return slowest;
}

std::optional<std::string> find_excess(const Scenario& scenario) {
  const std::size_t peers = count_fetchers(scenario) + scenario.attackers.count;
  if (peers > kMaxSimulatedPeers)
    return fmt::format("{} fetchers and attackers are too many; use at most {}", peers, kMaxSimulatedPeers);
  if (scenario.racks.count > 1 + count_fetchers(scenario))
    return fmt::format("{} racks are more than the hosts; use fewer racks or more peers",
                       scenario.racks.count);
  if (memory_bytes(scenario) > kMaxMemoryBytes) {
    return fmt::format(
        "this could take {} of memory, over the limit of {}; use fewer peers, a smaller size or smaller "
        "generations",
        human_bytes(memory_bytes(scenario)), human_bytes(kMaxMemoryBytes));
  }
  if (std::max(kBlockBytes, static_cast<double>(scenario.bytes)) / slowest_rate(scenario) > kMaxSeconds)
    return "one copy takes over a day on the slowest link; use faster links or a smaller size";
  return std::nullopt;
}

std::optional<std::string> find_churn_conflict(const Scenario& scenario) {
  const std::size_t fetchers = count_fetchers(scenario);
  if (scenario.deaths > fetchers)
    return fmt::format("{} deaths are more than the {} fetchers; use fewer deaths or more peers",
                       scenario.deaths, fetchers);
  std::set<std::size_t> seen;
  for (const std::size_t victim : scenario.victims) {
    if (victim >= fetchers)
      return fmt::format("victim {} is no fetcher; use numbers from 0 to {}", victim, fetchers - 1);
    if (!seen.insert(victim).second) return fmt::format("victim {} is listed twice; list it once", victim);
  }
  if (scenario.leave_when_safe && *scenario.leave_when_safe >= fetchers) {
    return fmt::format(
        "the seed is never safe from losing {} of {} fetchers; use a lower leave-when-safe or more peers",
        *scenario.leave_when_safe, fetchers);
  }
  return std::nullopt;
}

}  // namespace

const std::size_t kMaxLosses = peers::kMaxNeighbours - 1;

std::optional<std::uint64_t> parse_content_size(std::string_view text) {
  const std::optional<std::uint64_t> bytes = parse_size(text);
  return bytes == 0U ? std::nullopt : bytes;
}

const tools::Choices<ZoneLabels>& zone_label_choices() {
  static const tools::Choices<ZoneLabels> choices{
      {"racks", ZoneLabels::kRacks}, {"none", ZoneLabels::kNone}, {"wrong", ZoneLabels::kWrong}};
  return choices;
}

std::size_t count_fetchers(const Scenario& scenario) {
  std::size_t count = 0;
  for (const PeerGroup& group : scenario.fetchers) count += group.count;
  return count;
}

std::optional<std::string> find_conflict(const Experiment& experiment) {
  if (experiment.defences.empty() || experiment.defences.size() > kMaxDefences)
    return fmt::format("there are {} defences; list from 1 to {}", experiment.defences.size(), kMaxDefences);
  std::set<std::string> seen;
  for (const Defence& defence : experiment.defences) {
    if (!seen.insert(defence.name()).second)
      return fmt::format("defence {} is listed twice; list it once", defence.name());
  }
  if (auto excess = find_excess(experiment.scenario)) return excess;
  return find_churn_conflict(experiment.scenario);
}

}  // namespace freshet::lab
