#include "tools/lab/report/records.hpp"

#include <utility>

#include "daemon/base/json_line.hpp"
#include "daemon/base/overloaded.hpp"
#include "daemon/base/text.hpp"
#include "tools/lab/report/summary.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {
namespace {

constexpr std::uint64_t kRecordVersion = 1;

struct Field {
  std::string name;
  std::optional<JsonLine::Value> value;  // JSON leaves an absent one out, and CSV leaves it empty.
};
using Record = std::vector<Field>;

Record sample_record(const Outcome& outcome, std::size_t index) {
  const Sample& sample = outcome.samples[index];
  return {{"defence", outcome.defence.name()},       {"seconds", sample.seconds},
          {"polluted_peers", sample.polluted_peers}, {"polluted_packets", sample.polluted_packets},
          {"wasted_bytes", sample.wasted_bytes},     {"finished_peers", sample.finished_peers}};
}

Record fetcher_record(const Outcome& outcome, std::size_t index) {
  const FetcherOutcome& fetcher = outcome.fetchers[index];
  return {{"defence", outcome.defence.name()},
          {"fetcher", index},
          {"joined_seconds", fetcher.joined},
          {"finished_seconds", fetcher.finished},
          {"died", fetcher.died},
          {"polluted_kept", fetcher.polluted_kept},
          {"polluted_sent", fetcher.polluted_sent},
          {"polluted_written", fetcher.polluted_written},
          {"wasted_bytes", fetcher.wasted_bytes},
          {"packets_sent", fetcher.counters.packets_sent},
          {"packets_received", fetcher.counters.packets_received},
          {"packets_coded", fetcher.counters.packets_coded},
          {"packets_useless", fetcher.counters.packets_useless},
          {"packets_rejected", fetcher.counters.packets_rejected},
          {"packets_discarded", fetcher.counters.packets_discarded}};
}

Record summary_record(const Outcome& outcome) {
  const Summary summary(outcome);
  return {{"defence", outcome.defence.name()},
          {"fetchers", outcome.fetchers.size()},
          {"survivors", summary.survivors},
          {"finished", summary.finished},
          {"cut_off", !outcome.all_finished},
          {"seconds", outcome.seconds},
          {"floor_seconds", outcome.floor_seconds},
          {"over_floor", summary.over_floor},
          {"seed_copies", outcome.seed_copies},
          {"seed_left_seconds", outcome.seed_left},
          {"polluted_peers", summary.totals.polluted_peers},
          {"polluted_packets", summary.totals.polluted_packets},
          {"wasted_bytes", summary.totals.wasted_bytes},
          {"bans", outcome.seconds_to_ban.size()},
          {"median_seconds_to_ban", summary.median_seconds_to_ban},
          {"honest_bans", outcome.honest_bans},
          {"rack_copies", outcome.rack_copies},
          {"seed_received_copies", outcome.seed_received_copies}};
}

Record settings_record(const Scenario& scenario) {
  Record record;
  for (const ScenarioSetting& setting : scenario_settings())
    record.push_back({setting.column(), setting.get(scenario)});
  std::vector<std::string> groups;
  groups.reserve(scenario.fetchers.size());
  for (const auto& [count, link] : scenario.fetchers)
    groups.push_back(fmt::format("{}:{}:{}", count, rate_text(link.up), rate_text(link.down)));
  record.push_back({"fetcher_groups", join(groups, "+")});
  record.push_back({"record_version", kRecordVersion});
  return record;
}

void for_each_record(RecordKind kind, const Run& run, const std::function<void(const Record&)>& take) {
  const Record settings = settings_record(run.scenario);
  const auto complete = [&](Record record) {
    record.insert(record.end(), settings.begin(), settings.end());
    take(record);
  };
  const Outcome& outcome = run.outcome;
  if (kind == RecordKind::kSample) {
    for (std::size_t i = 0; i < outcome.samples.size(); ++i) complete(sample_record(outcome, i));
  } else if (kind == RecordKind::kFetcher) {
    for (std::size_t i = 0; i < outcome.fetchers.size(); ++i) complete(fetcher_record(outcome, i));
  } else {
    complete(summary_record(outcome));
  }
}

// A profile's path can be any text, and a spreadsheet runs a cell that starts like a formula.
std::string csv_text(const std::string& text) {
  std::string cell = printable(text);
  if (cell.find_first_of("=+-@") == 0) cell.insert(0, "'");
  if (cell.find_first_of(",\"") == std::string::npos) return cell;
  return fmt::format("\"{}\"", join(split(cell, "\""), "\"\""));
}

std::string csv_cell(const Field& field) {
  if (!field.value) return "";
  return std::visit(Overloaded{[](const std::string& text) { return csv_text(text); },
                               [](std::uint64_t count) { return fmt::format("{}", count); },
                               [](double number) { return fixed_point(number, 6); },
                               [](bool holds) { return std::string(holds ? "true" : "false"); }},
                    *field.value);
}

}  // namespace

void print_events(const Run& run) {
  constexpr std::array kEvents{"sample", "fetcher", "summary"};
  for (const RecordKind kind : {RecordKind::kSample, RecordKind::kFetcher, RecordKind::kSummary}) {
    for_each_record(kind, run, [&](const Record& record) {
      JsonLine::Fields fields;
      for (const auto& [name, value] : record) {
        if (value) fields.emplace_back(name, *value);
      }
      JsonLine(kEvents.at(raw(kind)), std::move(fields)).print();
    });
  }
}

void write_csv(std::ostream& out, RecordKind kind, std::span<const Run> runs) {
  bool has_headings = false;
  const auto write_line = [&out](const Record& record, const auto& cell_of) {
    for (const Field& field : record) out << cell_of(field) << (&field == &record.back() ? '\n' : ',');
  };
  for (const Run& run : runs) {
    for_each_record(kind, run, [&](const Record& record) {
      if (!std::exchange(has_headings, true)) write_line(record, std::mem_fn(&Field::name));
      write_line(record, csv_cell);
    });
  }
}

}  // namespace freshet::lab
