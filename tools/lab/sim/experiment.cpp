#include "tools/lab/sim/experiment.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/coding/words.hpp"
#include "daemon/base/text.hpp"
#include "tools/lab/sim/groups.hpp"
#include "tools/lab/sim/profile_file.hpp"

namespace freshet::lab {
namespace {

constexpr std::size_t kMaxDefences = 8;
constexpr double kBlockBytes = manifest::kDefaultBlockWords * kSourceWordBytes;

double slowest_rate(const Scenario& scenario) {
  double slowest = std::min({scenario.seed_link.up, scenario.seed_link.down, scenario.attackers.link.up,
                             scenario.attackers.link.down, scenario.racks.trunk});
  for (const PeerGroup& group : scenario.fetchers)
    slowest = std::min({slowest, group.link.up, group.link.down});
  return slowest;
}

std::optional<std::string> find_excess(const Scenario& scenario) {
  const std::size_t peers = count_fetchers(scenario) + count_attackers(scenario);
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

std::optional<std::string> find_scenario_conflict(const Scenario& scenario) {
  if (auto excess = find_excess(scenario)) return excess;
  try {
    std::ignore = load_profile(scenario.profile).costs_of(scenario.group);
  } catch (const Error& error) {
    return error.what();
  }
  return find_churn_conflict(scenario);
}

std::optional<std::string> find_sweep_conflict(const Experiment& experiment) {
  const std::vector<Sweep>& sweeps = experiment.sweeps;
  if (sweeps.size() > kMaxSweeps)
    return fmt::format("{} settings are swept; sweep at most {}", sweeps.size(), kMaxSweeps);
  if (sweeps.size() == 2 && sweeps[0].setting == sweeps[1].setting)
    return fmt::format("{} is swept twice; list all its values in one sweep", sweeps[0].setting->key);
  std::size_t runs = experiment.defences.size() * experiment.repeat;
  for (const Sweep& sweep : sweeps) runs *= sweep.values.size();
  if (runs > kMaxRuns)
    return fmt::format("{} runs are over the limit of {}; use fewer values or repeats", runs, kMaxRuns);
  return std::nullopt;
}

}  // namespace

std::vector<Variant> variants_of(const Experiment& experiment) {
  std::vector<Variant> variants{{{}, experiment.scenario}};
  for (const Sweep& sweep : experiment.sweeps) {
    for (const Variant& earlier : std::exchange(variants, {})) {
      for (const std::string& value : sweep.values) variants.emplace_back(earlier).values.push_back(value);
    }
  }
  // In the order of the table, as flags are, so that a wide setting does not undo a narrow one.
  for (const ScenarioSetting& setting : scenario_settings()) {
    for (std::size_t i = 0; i < experiment.sweeps.size(); ++i) {
      if (experiment.sweeps[i].setting != &setting) continue;
      for (Variant& variant : variants) setting.set(variant.scenario, variant.values[i]);
    }
  }
  return variants;
}

std::string variant_name(const Experiment& experiment, const Variant& variant) {
  std::string name;
  for (std::size_t i = 0; i < variant.values.size(); ++i)
    name += fmt::format("{}{}={}", i == 0 ? "" : ", ", experiment.sweeps[i].setting->key, variant.values[i]);
  return name;
}

// At worst every peer holds a whole coefficient vector for every block that it gets as a combination.
double memory_bytes(const Scenario& scenario) {
  constexpr double kCoefficientBytes = 32;
  constexpr double kOtherBytesPerBlock = 256;
  const std::size_t attackers = count_attackers(scenario) + count_extra_ids(scenario);
  const auto peers = static_cast<double>(1 + count_fetchers(scenario) + attackers);
  const double blocks = static_cast<double>(scenario.bytes) / kBlockBytes;
  const bool is_coded = scenario.coding == swarm::Coding::kDense || scenario.leave_when_safe || attackers > 0;
  const auto multicast_bytes =
      static_cast<double>(scenario.multicasts ? kMulticastBlockWords * kSourceWordBytes : 0);
  return peers * blocks *
         (kOtherBytesPerBlock + multicast_bytes +
          (is_coded ? kCoefficientBytes * scenario.generation_blocks : 0));
}

std::optional<std::string> find_conflict(const Experiment& experiment) {
  if (experiment.defences.empty() || experiment.defences.size() > kMaxDefences)
    return fmt::format("there are {} defences; list from 1 to {}", experiment.defences.size(), kMaxDefences);
  std::set<std::string> seen;
  for (const Defence& defence : experiment.defences) {
    if (!seen.insert(defence.name()).second)
      return fmt::format("defence {} is listed twice; list it once", defence.name());
  }
  if (auto conflict = find_sweep_conflict(experiment)) return conflict;
  for (const Variant& variant : variants_of(experiment)) {
    const std::optional<std::string> conflict = find_scenario_conflict(variant.scenario);
    if (!conflict) continue;
    return variant.values.empty() ? conflict
                                  : fmt::format("at {}, {}", variant_name(experiment, variant), *conflict);
  }
  return std::nullopt;
}

}  // namespace freshet::lab
