#include "tools/lab/report/notes.hpp"

#include "core/coding/words.hpp"
#include "daemon/base/text.hpp"
#include "tools/lab/report/summary.hpp"
#include "tools/lab/sim/profile_file.hpp"

namespace freshet::lab {
namespace {

using Notes = std::vector<std::string>;

constexpr double kFewCodedPackets = 0.05;  // As a share of those received.

template <class Test>
bool holds_in_any(const Results& results, Test test) {
  return std::ranges::any_of(results.variants, test, &Variant::scenario);
}

bool has_attackers(const Scenario& scenario) { return count_attackers(scenario) > 0; }

bool has_polluters(const Scenario& scenario) {
  const std::span kinds(scenario.attack.kinds);
  return scenario.attack.lie_share > 0 &&
         std::ranges::any_of(kinds.first(std::min(kinds.size(), count_attackers(scenario))),
                             sends_false_packets);
}

std::optional<std::string> why_defences_agree(const Results& results) {
  double received = 0;
  double coded = 0;
  for (const Run& run : results.runs) {
    for (const FetcherOutcome& fetcher : run.outcome.fetchers) {
      received += static_cast<double>(fetcher.counters.packets_received);
      coded += static_cast<double>(fetcher.counters.packets_coded);
    }
  }
  if (coded < kFewCodedPackets * received) {
    return fmt::format(
        "The defences {} in pollution: {} packets were combinations, and source blocks are checked under "
        "every "
        "defence. Compare them under dense coding.",
        coded == 0 ? "cannot differ" : "can hardly differ",
        coded == 0 ? "no" : fmt::format("only {:.1f}% of the", 100 * coded / received));
  }
  if (holds_in_any(results, has_polluters)) return std::nullopt;
  return fmt::format("The defences cannot differ in pollution, only in what checks cost: {}.",
                     holds_in_any(results, has_attackers) ? "these attackers send no false packets"
                                                          : "there are no attackers");
}

std::optional<std::string_view> why_idle(const ScenarioSetting& setting, const Results& results) {
  using Needs = ScenarioSetting::Needs;
  if (setting.needs == Needs::kNothing) return std::nullopt;
  if (setting.needs == Needs::kMulticast) {
    if (holds_in_any(results, std::mem_fn(&Scenario::multicasts))) return std::nullopt;
    return "the seed does not multicast";
  }
  if (setting.needs == Needs::kRacks) {
    if (holds_in_any(results, [](const Scenario& scenario) { return scenario.racks.count > 1; }))
      return std::nullopt;
    return "there is only one rack";
  }
  if (!holds_in_any(results, has_attackers)) return "there are no attackers";
  const bool any_collude =
      holds_in_any(results, [](const Scenario& scenario) { return scenario.attack.colludes; });
  if (setting.needs == Needs::kCollusion && !any_collude) return "the attackers do not collude";
  return std::nullopt;
}

void add_single_run_notes(Notes& notes, const Run& run) {
  const Outcome& outcome = run.outcome;
  const std::string under = fmt::format("Under {}, ", outcome.defence.name());
  if (run.scenario.leave_when_safe) {
    notes.push_back(outcome.seed_left
                        ? fmt::format("{}the seed left after {}.", under, human_seconds(*outcome.seed_left))
                        : under + "the seed stayed to the end.");
  }
  if (outcome.rack_copies)
    notes.push_back(fmt::format("{}at most {:.2f} copies entered a rack.", under, *outcome.rack_copies));
  if (!outcome.all_finished) notes.push_back(under + "the run was cut off before all had finished.");
}

// The papers' argument: above this rate, a faster link brings nothing.
void add_check_limits(Notes& notes, const Results& results) {
  constexpr double kBlockBits = 8.0 * manifest::kDefaultBlockWords * kSourceWordBytes;
  for (const Run& run : results.runs) {
    const Defence::Kind kind = run.outcome.defence.kind;
    if (kind == Defence::Kind::kNone || kind == Defence::Kind::kSample) continue;
    const Profile profile = load_profile(run.scenario.profile);
    const GroupCosts& costs = profile.costs_of(run.scenario.group);
    const CostCurve& curve = kind == Defence::Kind::kEach ? costs.each : costs.batch;
    if (curve.points.empty()) continue;
    const double rate = kBlockBits / curve.seconds_per_packet() * (profile.is_gpu ? 1 : run.scenario.cores);
    std::string note = fmt::format("Under {}, with {} in {}{}, checking is the bottleneck on links over {}.",
                                   run.outcome.defence.name(), printable(run.scenario.profile), costs.group,
                                   profile.is_gpu ? ""
                                                  : fmt::format(" and {} core{}", run.scenario.cores,
                                                                run.scenario.cores == 1 ? "" : "s"),
                                   human_bit_rate(rate));
    if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
  }
}

}  // namespace

Notes why_no_difference(const Results& results) {
  Notes notes;
  if (results.experiment.defences.size() > 1) {
    if (const auto reason = why_defences_agree(results)) notes.push_back(*reason);
  }
  for (const Sweep& sweep : results.experiment.sweeps) {
    if (const auto reason = why_idle(*sweep.setting, results))
      notes.push_back(fmt::format("The values of {} cannot differ: {}.", sweep.setting->key, *reason));
  }
  return notes;
}

Notes summary_notes(const Results& results) {
  const Experiment& experiment = results.experiment;
  Notes notes;
  const double floor = results.runs.front().outcome.floor_seconds;
  if (std::ranges::all_of(results.runs,
                          [floor](const Run& run) { return run.outcome.floor_seconds == floor; }))
    notes.push_back(
        fmt::format("The floor, the least time that the honest links allow, is {}.", human_seconds(floor)));
  if (experiment.repeat > 1)
    notes.push_back(fmt::format(
        "Each figure is the mean of {} runs, and ± gives its 95% confidence interval.", experiment.repeat));
  const auto cut_off =
      std::ranges::count(results.runs, false, [](const Run& run) { return run.outcome.all_finished; });
  if (!experiment.is_series()) {
    for (const Run& run : results.runs) add_single_run_notes(notes, run);
  } else if (cut_off > 0) {
    notes.push_back(fmt::format(
        "{} of {} runs were cut off. Their times are lower bounds, marked by > or a hollow point.", cut_off,
        results.runs.size()));
  }
  const auto is_of_costs = [](const Sweep& sweep) {
    return sweep.setting->key == "profile" || sweep.setting->key == "group";
  };
  if (std::ranges::any_of(experiment.sweeps, is_of_costs)) add_check_limits(notes, results);
  std::ranges::copy(why_no_difference(results), std::back_inserter(notes));
  return notes;
}

}  // namespace freshet::lab
