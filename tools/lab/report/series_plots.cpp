#include "tools/lab/report/series_plots.hpp"

#include "daemon/base/overloaded.hpp"
#include "daemon/base/text.hpp"
#include "tools/lab/report/colours.hpp"
#include "tools/lab/report/interval_chart.hpp"
#include "tools/lab/report/summary.hpp"

namespace freshet::lab {
namespace {

struct Measure {
  std::string_view title;
  double (*of)(const Run&);
};

double polluted_percent(const Run& run) {
  std::uint64_t received = 0;
  for (const FetcherOutcome& fetcher : run.outcome.fetchers) received += fetcher.counters.packets_received;
  return 100 * static_cast<double>(run.outcome.samples.back().polluted_packets) /
         static_cast<double>(std::max<std::uint64_t>(1, received));
}

std::vector<Measure> measures_of(const Results& results) {
  std::vector<Measure> measures{
      {"Seconds until the last fetcher finished", [](const Run& run) { return run.outcome.seconds; }},
      {"Download rate of the last fetcher, Mbit/s",
       [](const Run& run) {
         return run.outcome.seconds > 0 ? 8e-6 * static_cast<double>(run.scenario.bytes) / run.outcome.seconds
                                        : 0;
       }},
      {"Time over the floor", [](const Run& run) { return Summary(run.outcome).over_floor; }},
      {"Megabytes wasted",
       [](const Run& run) { return static_cast<double>(run.outcome.samples.back().wasted_bytes) / 1e6; }}};
  if (std::ranges::all_of(results.runs, [](const Run& run) { return count_attackers(run.scenario) == 0; }))
    return measures;
  measures[1] = {"Polluted packets accepted, % of all received", polluted_percent};
  measures.push_back({"Peers that accepted a polluted packet", [](const Run& run) {
                        return static_cast<double>(run.outcome.samples.back().polluted_peers);
                      }});
  measures.push_back(
      {"Bans of honest peers", [](const Run& run) { return static_cast<double>(run.outcome.honest_bans); }});
  return measures;
}

// None unless every value is a quantity.
std::vector<double> positions_of(const Sweep& sweep) {
  std::vector<double> positions;
  for (const std::string& text : sweep.values) {
    Scenario scenario;
    sweep.setting->set(scenario, text);
    std::visit(Overloaded{[&](double number) { positions.push_back(number); },
                          [&](std::uint64_t count) { positions.push_back(static_cast<double>(count)); },
                          [](const auto& /*name*/) {}},
               sweep.setting->get(scenario).value_or(false));
  }
  return positions.size() == sweep.values.size() ? positions : std::vector<double>{};
}

class SeriesPlotter {
 public:
  explicit SeriesPlotter(const Results& results)
      : results_(results),
        experiment_(results.experiment),
        second_values_(experiment_.sweeps.size() == 2 ? experiment_.sweeps[1].values.size() : 1) {}

  [[nodiscard]] bool has_line_for_each_value() const {
    return experiment_.sweeps.size() == 2 && experiment_.defences.size() == 1 &&
           second_values_ <= kColours.size();
  }
  [[nodiscard]] std::size_t sets() const { return has_line_for_each_value() ? 1 : second_values_; }

  [[nodiscard]] std::string plot(const Measure& measure, std::size_t set) const {
    const std::vector<Sweep>& sweeps = experiment_.sweeps;
    IntervalChart chart{std::string(measure.title), "", {fmt::format("{} random seeds", experiment_.repeat)}};
    if (!sweeps.empty())
      chart = {chart.title, std::string(sweeps[0].setting->key), sweeps[0].values, positions_of(sweeps[0])};
    if (has_line_for_each_value()) {
      for (std::size_t value = 0; value < second_values_; ++value)
        chart.lines.push_back({sweeps[1].values[value], kColours.at(value), values(measure, value, 0)});
      return draw_intervals(chart);
    }
    if (sweeps.size() == 2)
      chart.title += fmt::format(" ({}={})", sweeps[1].setting->key, sweeps[1].values[set]);
    for (std::size_t i = 0; i < experiment_.defences.size(); ++i)
      chart.lines.push_back(
          {experiment_.defences[i].name(), colour_of(experiment_.defences, i), values(measure, set, i)});
    return draw_intervals(chart);
  }

 private:
  [[nodiscard]] std::vector<IntervalChart::Value> values(const Measure& measure, std::size_t second_value,
                                                         std::size_t defence) const {
    std::vector<IntervalChart::Value> found;
    for (std::size_t variant = second_value; variant < results_.variants.size(); variant += second_values_) {
      const std::span<const Run> runs = results_.repeats(variant, defence);
      found.push_back({estimate_over(runs, measure.of), is_any_cut_off(runs)});
    }
    return found;
  }

  const Results& results_;
  const Experiment& experiment_;
  std::size_t second_values_;
};

}  // namespace

std::vector<std::string> plot_series(const Results& results, bool only_first_two) {
  std::vector<Measure> measures = measures_of(results);
  if (only_first_two) measures.resize(2);
  const SeriesPlotter plotter(results);
  std::vector<std::string> charts;
  for (std::size_t set = 0; set < plotter.sets(); ++set) {
    for (const Measure& measure : measures) charts.push_back(plotter.plot(measure, set));
  }
  return charts;
}

}  // namespace freshet::lab
