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

std::string with_margin(const Estimate& estimate, int decimals) {
  const std::string mean = fixed_point(estimate.mean, decimals);
  return estimate.margin ? fmt::format("{} ± {}", mean, fixed_point(*estimate.margin, decimals)) : mean;
}

tools::Row series_row(std::span<const Run> runs) {
  std::size_t finished = 0;
  std::size_t survivors = 0;
  for (const Run& run : runs) {
    const Summary summary(run.outcome);
    finished += summary.finished;
    survivors += summary.survivors;
  }
  const std::string at_least = is_any_cut_off(runs) ? ">" : "";
  const auto figure = [runs](double (*measure)(const Run&), int decimals) {
    return with_margin(estimate_over(runs, measure), decimals);
  };
  const int decimals = runs.size() > 1 ? 1 : 0;
  return {
      runs.front().outcome.defence.name(),
      fmt::format("{}/{}", finished, survivors),
      at_least + figure([](const Run& run) { return run.outcome.seconds; }, 3),
      at_least + figure([](const Run& run) { return Summary(run.outcome).over_floor; }, 2),
      figure([](const Run& run) { return run.outcome.seed_copies; }, 2),
      figure([](const Run& run) { return static_cast<double>(run.outcome.samples.back().polluted_packets); },
             decimals),
      figure([](const Run& run) { return static_cast<double>(run.outcome.honest_bans); }, decimals)};
}

std::vector<tools::Row> series_table(const Results& results) {
  const Experiment& experiment = results.experiment;
  std::vector<tools::Row> rows(1);
  for (const Sweep& sweep : experiment.sweeps) rows[0].emplace_back(sweep.setting->key);
  rows[0].insert(rows[0].end(), {"defence", "finished", "seconds", "over floor", "seed copies",
                                 "polluted packets", "honest bans"});
  for (std::size_t variant = 0; variant < results.variants.size(); ++variant) {
    for (std::size_t defence = 0; defence < experiment.defences.size(); ++defence) {
      tools::Row& row = rows.emplace_back();
      std::ranges::transform(results.variants[variant].values, std::back_inserter(row), printable);
      std::ranges::copy(series_row(results.repeats(variant, defence)), std::back_inserter(row));
    }
  }
  return rows;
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

Estimate estimate_over(std::span<const Run> runs, double (*measure)(const Run&)) {
  std::vector<double> values(runs.size());
  std::ranges::transform(runs, values.begin(), measure);
  return estimate_mean(values);
}

bool is_any_cut_off(std::span<const Run> runs) {
  return std::ranges::any_of(runs, [](const Run& run) { return !run.outcome.all_finished; });
}

std::vector<tools::Row> summary_table(const Results& results) {
  if (results.experiment.is_series()) return series_table(results);
  std::vector<tools::Row> rows{{"defence", "finished", "time", "over floor", "seed copies", "polluted peers",
                                "polluted packets", "wasted", "bans", "time to ban", "honest bans"}};
  for (const Run& run : results.runs) rows.push_back(summary_row(run.outcome));
  return rows;
}

std::string human_seconds(double seconds) {
  return seconds < 1 ? fixed_point(seconds * 1000, 1) + " ms" : fixed_point(seconds, 2) + " s";
}

std::string human_bit_rate(double bits_per_second) {
  constexpr std::array kUnits{"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"};
  std::size_t unit = 0;
  for (; bits_per_second >= 999.5 && unit + 1 < kUnits.size(); ++unit) bits_per_second /= 1000;
  return fmt::format("{:.3g} {}", bits_per_second, kUnits.at(unit));
}

}  // namespace freshet::lab
