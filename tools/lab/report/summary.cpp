#include "tools/lab/report/summary.hpp"

#include <algorithm>

#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

std::optional<double> median(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

tools::Row summary_row(const Outcome& outcome) {
  const Summary summary(outcome);
  const std::string_view at_least = outcome.all_finished ? "" : ">";
  return {outcome.defence.name(),
          fmt::format("{}/{}", summary.finished, summary.survivors),
          fmt::format("{}{}", at_least, human_seconds(outcome.seconds)),
          fmt::format("{}{:.2f}", at_least, summary.over_floor),
          fixed_point(outcome.seed_copies, 2),
          fmt::format("{}", summary.totals.polluted_peers),
          fmt::format("{}", summary.totals.polluted_packets),
          human_bytes(static_cast<double>(summary.totals.wasted_bytes)),
          fmt::format("{}", outcome.seconds_to_ban.size()),
          summary.median_seconds_to_ban ? human_seconds(*summary.median_seconds_to_ban) : "-",
          fmt::format("{}", outcome.honest_bans)};
}

}  // namespace

Summary::Summary(const Outcome& outcome)
    : over_floor(outcome.seconds / outcome.floor_seconds),
      totals(outcome.samples.back()),
      median_seconds_to_ban(median(outcome.seconds_to_ban)) {
  for (const FetcherOutcome& fetcher : outcome.fetchers) {
    if (fetcher.died) continue;
    ++survivors;
    finished += fetcher.finished ? 1 : 0;
  }
}

std::vector<tools::Row> summary_table(std::span<const Outcome> outcomes) {
  std::vector<tools::Row> rows{{"defence", "finished", "time", "over floor", "seed copies", "polluted peers",
                                "polluted packets", "wasted", "bans", "time to ban", "honest bans"}};
  for (const Outcome& outcome : outcomes) rows.push_back(summary_row(outcome));
  return rows;
}

std::vector<std::string> summary_notes(const Scenario& scenario, std::span<const Outcome> outcomes) {
  std::vector<std::string> notes{fmt::format("The floor, the least time that the honest links allow, is {}.",
                                             human_seconds(outcomes.front().floor_seconds))};
  for (const Outcome& outcome : outcomes) {
    const std::string under = fmt::format("Under {}, ", outcome.defence.name());
    if (scenario.leave_when_safe) {
      notes.push_back(outcome.seed_left
                          ? fmt::format("{}the seed left after {}.", under, human_seconds(*outcome.seed_left))
                          : under + "the seed stayed to the end.");
    }
    if (outcome.rack_copies)
      notes.push_back(fmt::format("{}at most {:.2f} copies entered a rack.", under, *outcome.rack_copies));
    if (!outcome.all_finished) notes.push_back(under + "the run was cut off before all had finished.");
  }
  return notes;
}

std::string human_seconds(double seconds) {
  return seconds < 1 ? fixed_point(seconds * 1000, 1) + " ms" : fixed_point(seconds, 2) + " s";
}

}  // namespace freshet::lab
