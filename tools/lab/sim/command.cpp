#include "tools/lab/sim/command.hpp"

#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/base/threads.hpp"
#include "tools/common/progress_bar.hpp"
#include "tools/lab/output_file.hpp"
#include "tools/lab/report/notes.hpp"
#include "tools/lab/report/page.hpp"
#include "tools/lab/report/plots.hpp"
#include "tools/lab/report/records.hpp"
#include "tools/lab/report/summary.hpp"

namespace freshet::lab {
namespace {

Results run_with_progress(const SimulateOptions& options) {
  tools::StatusLine line;
  int shown = -1;
  RunnerHooks hooks{.on_progress = [&](double share_done) {
    const int percent = static_cast<int>(100 * share_done);
    if (std::exchange(shown, percent) != percent) line.show(fmt::format("{}% simulated", percent));
  }};
  if (options.json) {
    hooks.on_run = [&line](const Run& run) {
      line.clear();
      print_events(run);
    };
  }
  return run_experiment(options.experiment, options.jobs.value_or(available_cores()), hooks).value();
}

}  // namespace

void run_simulations(const SimulateOptions& options) {
  log::set_level(log::Level::kSilent);
  const OutputFile report(options.report);
  const OutputFile chart(options.chart);
  const std::array tables{std::pair(OutputFile(options.samples_csv), RecordKind::kSample),
                          std::pair(OutputFile(options.fetchers_csv), RecordKind::kFetcher),
                          std::pair(OutputFile(options.experiment.summary_csv), RecordKind::kSummary)};
  const Results results = run_with_progress(options);
  if (options.json) {
    for (const std::string& note : why_no_difference(results)) JsonLine("note", {{"text", note}}).print();
  } else {
    tools::print_table(summary_table(results));
    for (const std::string& note : summary_notes(results)) print_line(note);
  }
  report.write([&](std::ostream& out) { out << report_page(results); });
  chart.write([&](std::ostream& out) { out << plot_headline(results); });
  for (const auto& table : tables)
    table.first.write([&](std::ostream& out) { write_csv(out, table.second, results.runs); });
}

}  // namespace freshet::lab
