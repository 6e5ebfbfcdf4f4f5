#include "tools/lab/serve/attack_job.hpp"

#include <sstream>

#include "daemon/base/text.hpp"
#include "daemon/base/threads.hpp"
#include "tools/lab/report/notes.hpp"
#include "tools/lab/report/page.hpp"
#include "tools/lab/report/plots.hpp"
#include "tools/lab/report/records.hpp"
#include "tools/lab/report/summary.hpp"
#include "tools/lab/sim/profile_file.hpp"
#include "tools/lab/sim/scenario_file.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {
namespace {

constexpr std::size_t kMaxDrawnPeers = 300;
constexpr std::size_t kMaxPageRuns = 400;

Experiment read_experiment(const JsonLine& settings) {
  Experiment experiment;
  const auto read = [&settings](std::string_view key, const std::function<void(const std::string&)>& take) {
    try {
      if (const std::string text = settings.text(key); !text.empty()) take(text);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", key, error.what()));
    }
  };
  for (const ScenarioSetting& setting : scenario_settings())
    read(setting.key, [&](const std::string& text) { setting.set(experiment.scenario, text); });
  read("defence", [&](const std::string& list) { experiment.defences = parse_defences(list); });
  read("sweep", [&](const std::string& text) { experiment.sweeps = {Sweep::parse(text)}; });
  read("repeat", [&](const std::string& text) { experiment.repeat = to_count(text, 1, kMaxPageRuns); });
  return experiment;
}

// This comes before any other check, since those would open a profile's path.
void check_page_limits(const Experiment& experiment) {
  const std::vector<Variant> variants = variants_of(experiment);
  if (variants.size() * experiment.defences.size() * experiment.repeat > kMaxPageRuns)
    throw Error(
        fmt::format("the page makes at most {} runs; use `freshet-lab simulate` for more", kMaxPageRuns));
  for (const Variant& variant : variants) {
    const Scenario& scenario = variant.scenario;
    if (is_profile_path(scenario.profile))
      throw Error(
          fmt::format("the page reads no files; use one of the profiles {}", join(shipped_profiles(), ", ")));
    if (count_fetchers(scenario) + count_attackers(scenario) > kMaxDrawnPeers)
      throw Error(fmt::format("the page draws at most {} peers; use `freshet-lab simulate` for more",
                              kMaxDrawnPeers));
  }
}

// "0-1 0-2".
std::string pairs_added(const std::set<Frame::Pair>& before, const std::set<Frame::Pair>& after) {
  std::vector<std::string> added;
  for (const Frame::Pair& pair : after) {
    if (!before.contains(pair)) added.push_back(fmt::format("{}-{}", pair.first, pair.second));
  }
  return join(added, " ");
}

// Links and bans are given as changes, which are few.
JsonLine frame_event(std::size_t defence, const Frame& last, const Frame& frame) {
  std::vector<std::string> held;
  std::vector<std::string> polluted;
  for (const Frame::Host& host : frame.hosts) {
    held.push_back(host.is_running ? fmt::format("{}", static_cast<int>(100 * host.share_held)) : "-1");
    polluted.push_back(fmt::format("{}", host.polluted_packets));
  }
  return JsonLine("frame", {{"run", defence},
                            {"seconds", frame.seconds},
                            {"held", join(held, " ")},
                            {"polluted", join(polluted, " ")},
                            {"linked", pairs_added(last.links, frame.links)},
                            {"unlinked", pairs_added(frame.links, last.links)},
                            {"banned", pairs_added(last.bans, frame.bans)}});
}

void post_results(Job& job, const Results& results) {
  for (const tools::Row& row : summary_table(results))
    job.post(JsonLine("row", {{"cells", join(row, "\t")}}));
  for (const std::string& note : summary_notes(results)) job.post(JsonLine("note", {{"text", note}}));
  const auto add_csv = [&](const std::string& name, RecordKind kind) {
    std::ostringstream csv;
    write_csv(csv, kind, results.runs);
    job.add_file(name, std::move(csv).str());
  };
  add_csv("summary.csv", RecordKind::kSummary);
  add_csv("fetchers.csv", RecordKind::kFetcher);
  if (!results.experiment.is_series()) add_csv("samples.csv", RecordKind::kSample);
  job.add_file("report.html", report_page(results));
  std::size_t charts = 0;
  for (std::string& svg : plot_all(results))
    job.add_file(fmt::format("chart-{}.svg", ++charts), std::move(svg));
}

// The graph shows the last variant, under its first random seed.
void run_attack(const Experiment& experiment, Job& job, const std::stop_token& stop) {
  job.add_file("scenario.toml", scenario_text(experiment));
  const std::vector<Variant> variants = variants_of(experiment);
  for (const Defence& defence : experiment.defences) {
    job.post(JsonLine("swarm", {{"defence", defence.name()},
                                {"variant", variant_name(experiment, variants.back())},
                                {"fetchers", count_fetchers(variants.back().scenario)},
                                {"attackers", count_attackers(variants.back().scenario)}}));
  }
  std::vector<Frame> last_frames(experiment.defences.size());
  const RunnerHooks hooks{
      .on_progress = [&job](double share_done) { job.set_progress(share_done, "Simulating"); },
      .on_frame =
          [&](std::size_t defence, const Frame& frame) {
            job.post(frame_event(defence, last_frames[defence], frame));
            last_frames[defence] = frame;
          }};
  if (const std::optional<Results> results = run_experiment(experiment, available_cores(), hooks, stop))
    post_results(job, *results);
}

}  // namespace

Job::Work plan_attack(const JsonLine& settings) {
  Experiment experiment = read_experiment(settings);
  check_page_limits(experiment);
  if (const std::optional<std::string> conflict = find_conflict(experiment)) throw Error(*conflict);
  return std::bind_front(run_attack, std::move(experiment));
}

}  // namespace freshet::lab
