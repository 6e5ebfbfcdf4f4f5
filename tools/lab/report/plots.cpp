#include "tools/lab/report/plots.hpp"

#include <algorithm>

#include "daemon/base/text.hpp"
#include "tools/lab/report/chart.hpp"
#include "tools/lab/report/summary.hpp"

namespace freshet::lab {
namespace {

using Outcomes = std::span<const Outcome>;
using Points = std::vector<Point>;

constexpr const char* kTimeLabel = "simulated seconds";

// A defence has the same colour in every report; only further samples take spare ones.
std::string_view colour_of(Outcomes outcomes, std::size_t index) {
  constexpr std::array<std::string_view, 4> kByKind{"#e5484d", "#d08b0b", "#2f81f7", "#1fa37a"};
  constexpr std::array<std::string_view, 4> kSpare{"#a371f7", "#db61a2", "#8a9a2b", "#1aa3c4"};
  const Defence::Kind kind = outcomes[index].defence.kind;
  const auto earlier = std::ranges::count(outcomes.first(index), kind,
                                          [](const Outcome& outcome) { return outcome.defence.kind; });
  return earlier == 0 ? kByKind.at(raw(kind)) : kSpare.at((earlier - 1) % kSpare.size());
}

std::string plot(Outcomes outcomes, LineChart chart, const std::function<Points(const Outcome&)>& points_of) {
  for (std::size_t i = 0; i < outcomes.size(); ++i)
    chart.series.push_back({outcomes[i].defence.name(), colour_of(outcomes, i), points_of(outcomes[i])});
  return draw_lines(chart);
}

std::string plot_samples(Outcomes outcomes, std::string title, std::uint64_t Sample::* total,
                         double unit = 1) {
  return plot(outcomes, {std::move(title), kTimeLabel}, [&](const Outcome& outcome) {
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

std::string plot_times(Outcomes outcomes) {
  const double floor = outcomes.front().floor_seconds;
  std::vector<Bar> bars{{"floor", "#8b949e", floor, human_seconds(floor)}};
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const Outcome& outcome = outcomes[i];
    bars.push_back(
        {outcome.defence.name(), colour_of(outcomes, i), outcome.seconds,
         fmt::format("{}{}", human_seconds(outcome.seconds), outcome.all_finished ? "" : ", cut off")});
  }
  return draw_bars("Time until the last fetcher finished", bars);
}

}  // namespace

std::string plot_polluted_peers(Outcomes outcomes) {
  return plot_samples(
      outcomes, fmt::format("Peers that accepted a polluted packet, of {}", outcomes.front().fetchers.size()),
      &Sample::polluted_peers);
}

std::vector<std::string> plot_all(Outcomes outcomes) {
  return {
      plot_polluted_peers(outcomes),
      plot_samples(outcomes, "Polluted packets accepted", &Sample::polluted_packets),
      plot(outcomes, {"Fetchers finished", kTimeLabel}, completions),
      plot_times(outcomes),
      plot_samples(outcomes, "Megabytes wasted", &Sample::wasted_bytes, 1e6),
      plot(outcomes, {"Bans of attackers, by how long they took", "seconds from the first lie to that peer"},
           [](const Outcome& outcome) { return tally(outcome.seconds_to_ban); })};
}

}  // namespace freshet::lab
