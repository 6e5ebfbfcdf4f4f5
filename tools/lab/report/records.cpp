#include "tools/lab/report/records.hpp"

#include "daemon/base/json_line.hpp"
#include "daemon/base/overloaded.hpp"
#include "daemon/base/text.hpp"
#include "tools/lab/report/summary.hpp"

namespace freshet::lab {
namespace {

struct Field {
  const char* name;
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
          {"rack_copies", outcome.rack_copies}};
}

void print_event(const char* event, const Record& record) {
  JsonLine::Fields fields;
  for (const auto& [name, value] : record) {
    if (value) fields.emplace_back(name, *value);
  }
  JsonLine(event, std::move(fields)).print();
}

// The only text is a defence's name, which needs no quotes.
std::string csv_cell(const Field& field) {
  if (!field.value) return "";
  return std::visit(Overloaded{[](const std::string& text) { return text; },
                               [](std::uint64_t count) { return fmt::format("{}", count); },
                               [](double number) { return fixed_point(number, 6); },
                               [](bool holds) { return std::string(holds ? "true" : "false"); }},
                    *field.value);
}

void append_csv(std::string& csv, const Record& record) {
  const auto append_line = [&](const auto& cell_of) {
    for (const Field& field : record)
      csv += fmt::format("{}{}", cell_of(field), &field == &record.back() ? "\n" : ",");
  };
  if (csv.empty()) append_line([](const Field& field) { return field.name; });
  append_line(csv_cell);
}

}  // namespace

void print_events(const Outcome& outcome) {
  for (std::size_t i = 0; i < outcome.samples.size(); ++i) print_event("sample", sample_record(outcome, i));
  for (std::size_t i = 0; i < outcome.fetchers.size(); ++i)
    print_event("fetcher", fetcher_record(outcome, i));
  print_event("summary", summary_record(outcome));
}

std::string samples_csv(std::span<const Outcome> outcomes) {
  std::string csv;
  for (const Outcome& outcome : outcomes) {
    for (std::size_t i = 0; i < outcome.samples.size(); ++i) append_csv(csv, sample_record(outcome, i));
  }
  return csv;
}

std::string fetchers_csv(std::span<const Outcome> outcomes) {
  std::string csv;
  for (const Outcome& outcome : outcomes) {
    for (std::size_t i = 0; i < outcome.fetchers.size(); ++i) append_csv(csv, fetcher_record(outcome, i));
  }
  return csv;
}

}  // namespace freshet::lab
