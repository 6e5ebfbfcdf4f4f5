#include "tools/lab/report/plots.hpp"

#include <algorithm>

#include "daemon/base/text.hpp"
#include "tools/lab/report/chart.hpp"
#include "tools/lab/report/colours.hpp"
#include "tools/lab/report/series_plots.hpp"
#include "tools/lab/report/summary.hpp"

namespace freshet::lab {
namespace {

using Points = std::vector<Point>;

constexpr const char* kTimeLabel = "simulated seconds";

std::string plot(const Results& results, LineChart chart,
                 const std::function<Points(const Outcome&)>& points_of) {
  const std::vector<Defence>& defences = results.experiment.defences;
  for (std::size_t i = 0; i < defences.size(); ++i)
    chart.series.push_back({defences[i].name(), colour_of(defences, i), points_of(results.runs[i].outcome)});
  return draw_lines(chart);
}

std::string plot_samples(const Results& results, std::string title, std::uint64_t Sample::* total,
                         double unit = 1) {
  return plot(results, {std::move(title), kTimeLabel}, [&](const Outcome& outcome) {
    Points points;
    for (const Sample& sample : outcome.samples)
      points.push_back({sample.seconds, static_cast<double>(sample.*total) / unit});
    return points;
  });
}

// How many of the moments have passed, over time.
Points tally(std::vector<double> moments) {
  std::ranges::sort(moments);
  Points points{{0, 0}};
  for (const double moment : moments) points.push_back({moment, points.back().y + 1});
  return points;
}

Points completions(const Outcome& outcome) {
  std::vector<double> moments;
  for (const FetcherOutcome& fetcher : outcome.fetchers) {
    if (fetcher.finished) moments.push_back(*fetcher.finished);
  }
  Points points = tally(std::move(moments));
  points.push_back({outcome.seconds, points.back().y});
  return points;
}

std::string plot_times(const Results& results) {
  const double floor = results.runs.front().outcome.floor_seconds;
  std::vector<Bar> bars{{"floor", "#8b949e", floor, human_seconds(floor)}};
  for (std::size_t i = 0; i < results.runs.size(); ++i) {
    const Outcome& outcome = results.runs[i].outcome;
    bars.push_back(
        {outcome.defence.name(), colour_of(results.experiment.defences, i), outcome.seconds,
         fmt::format("{}{}", human_seconds(outcome.seconds), outcome.all_finished ? "" : ", cut off")});
  }
  return draw_bars("Time until the last fetcher finished", bars);
}

std::string plot_polluted_peers(const Results& results) {
  return plot_samples(results,
                      fmt::format("Peers that accepted a polluted packet, of {}",
                                  results.runs.front().outcome.fetchers.size()),
                      &Sample::polluted_peers);
}

}  // namespace

std::string plot_headline(const Results& results) {
  return results.experiment.is_series() ? draw_in_pairs(plot_series(results, true))
                                        : plot_polluted_peers(results);
}

std::vector<std::string> plot_all(const Results& results) {
  if (results.experiment.is_series()) return plot_series(results, false);
  return {
      plot_polluted_peers(results),
      plot_samples(results, "Polluted packets accepted", &Sample::polluted_packets),
      plot(results, {"Fetchers finished", kTimeLabel}, completions),
      plot_times(results),
      plot_samples(results, "Megabytes wasted", &Sample::wasted_bytes, 1e6),
      plot(results, {"Bans of attackers, by how long they took", "seconds from the first lie to that peer"},
           [](const Outcome& outcome) { return tally(outcome.seconds_to_ban); })};
}

}  // namespace freshet::lab
