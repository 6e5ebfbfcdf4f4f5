#include "tools/lab/sim/command.hpp"

#include <cerrno>
#include <fstream>

#include "daemon/base/file.hpp"
#include "daemon/base/json_line.hpp"
#include "daemon/base/log.hpp"
#include "tools/common/progress_bar.hpp"
#include "tools/lab/report/page.hpp"
#include "tools/lab/report/plots.hpp"
#include "tools/lab/report/records.hpp"
#include "tools/lab/report/summary.hpp"

namespace freshet::lab {
namespace {

void write_text(const std::string& path, std::string_view text, std::ios::openmode mode = std::ios::trunc) {
  std::ofstream file(path, mode);
  if (!file) throw_file_error("create", path, errno);
  file << text;
  file.close();
  if (!file) throw_file_error("write", path, errno);
}

// A wrong path should not cost a long run, nor an interrupted run the last report.
void try_outputs(const SimulateOptions& options) {
  for (const std::string& path : {options.report, options.chart, options.samples_csv, options.fetchers_csv}) {
    if (!path.empty()) write_text(path, "", std::ios::app);
  }
}

Outcome simulate_with_progress(const Scenario& scenario, const Defence& defence) {
  tools::StatusLine line;
  return simulate(scenario, defence, [&](const Sample& sample) {
    line.show(fmt::format("{}: {:.2f} s simulated, {} of {} finished, {} polluted", defence.name(),
                          sample.seconds, sample.finished_peers, count_fetchers(scenario),
                          sample.polluted_peers));
  });
}

}  // namespace

void run_simulations(const SimulateOptions& options) {
  log::set_level(log::Level::kSilent);
  try_outputs(options);
  const Experiment& experiment = options.experiment;
  std::vector<Outcome> outcomes;
  for (const Defence& defence : experiment.defences) {
    outcomes.push_back(simulate_with_progress(experiment.scenario, defence));
    if (options.json) print_events(outcomes.back());
  }
  if (!options.json) {
    tools::print_table(summary_table(outcomes));
    for (const std::string& note : summary_notes(experiment.scenario, outcomes)) print_line(note);
  }
  if (!options.report.empty()) write_text(options.report, report_page(experiment, outcomes));
  if (!options.chart.empty()) write_text(options.chart, plot_polluted_peers(outcomes));
  if (!options.samples_csv.empty()) write_text(options.samples_csv, samples_csv(outcomes));
  if (!options.fetchers_csv.empty()) write_text(options.fetchers_csv, fetchers_csv(outcomes));
}

}  // namespace freshet::lab
