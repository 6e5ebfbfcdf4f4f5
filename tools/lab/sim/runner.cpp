#include "tools/lab/sim/runner.hpp"

#include <mutex>
#include <thread>
#include <utility>

#include "tools/lab/sim/profile_file.hpp"

namespace freshet::lab {
namespace {

Results plan_runs(const Experiment& experiment) {
  Results results{experiment, variants_of(experiment)};
  for (Variant& variant : results.variants) {
    variant.scenario.group = load_profile(variant.scenario.profile).costs_of(variant.scenario.group).group;
    for (const Defence& defence : experiment.defences) {
      for (std::size_t repeat = 0; repeat < experiment.repeat; ++repeat)
        results.runs.emplace_back(Run{variant.scenario, {defence}}).scenario.random_seed += repeat;
    }
  }
  return results;
}

class Runner {
 public:
  Runner(Results& results, const RunnerHooks& hooks, std::stop_token stop)
      : experiment_(results.experiment),
        runs_(results.runs),
        hooks_(hooks),
        stop_(std::move(stop)),
        progress_(runs_.size()),
        has_ended_(runs_.size()) {}

  void run_all(std::size_t threads, bool has_spare_cores) {
    {
      std::vector<std::jthread> others;
      while (others.size() + 1 < threads) others.emplace_back([=, this] { work(has_spare_cores); });
      work(has_spare_cores);
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work(bool has_spare_core) {
    try {
      while (const std::optional<std::size_t> index = take_next()) make_run(*index, has_spare_core);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  [[nodiscard]] bool goes_on() const { return !failure_ && !stop_.stop_requested(); }

  std::optional<std::size_t> take_next() {
    const std::scoped_lock lock(mutex_);
    return started_ < runs_.size() && goes_on() ? std::optional(started_++) : std::nullopt;
  }

  void make_run(std::size_t index, bool has_spare_core) {
    Run& run = runs_[index];
    Observer observer{.goes_on = [&](double share_done) {
      const std::scoped_lock lock(mutex_);
      note_progress(index, share_done);
      return goes_on();
    }};
    const std::size_t defences = experiment_.defences.size();
    const std::size_t repeat = experiment_.repeat;
    if (hooks_.on_frame && index % repeat == 0 && index + defences * repeat >= runs_.size()) {
      observer.on_frame = [&](const Frame& frame) {
        const std::scoped_lock lock(mutex_);
        hooks_.on_frame(index / repeat % defences, frame);
      };
    }
    run.outcome = simulate(run.scenario, run.outcome.defence, observer, has_spare_core);

    const std::scoped_lock lock(mutex_);
    if (!goes_on()) return;
    note_progress(index, 1);
    has_ended_[index] = true;
    for (; reported_ < runs_.size() && has_ended_[reported_]; ++reported_) {
      if (hooks_.on_run) hooks_.on_run(runs_[reported_]);
    }
  }

  void note_progress(std::size_t index, double share_done) {
    if (share_done <= progress_[index]) return;
    total_progress_ += share_done - std::exchange(progress_[index], share_done);
    if (hooks_.on_progress) hooks_.on_progress(total_progress_ / static_cast<double>(runs_.size()));
  }

  const Experiment& experiment_;
  std::vector<Run>& runs_;  // Each is touched by one thread until it has ended.
  const RunnerHooks& hooks_;
  std::stop_token stop_;
  std::mutex mutex_;  // For the hooks, and all below.
  std::vector<double> progress_;
  double total_progress_ = 0;
  std::vector<bool> has_ended_;
  std::size_t started_ = 0;
  std::size_t reported_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

std::optional<Results> run_experiment(const Experiment& experiment, unsigned most_threads,
                                      const RunnerHooks& hooks, const std::stop_token& stop) {
  Results results = plan_runs(experiment);
  double largest = 1;
  for (const Variant& variant : results.variants) largest = std::max(largest, memory_bytes(variant.scenario));
  const std::size_t threads = std::min<std::size_t>(
      {most_threads, results.runs.size(), static_cast<std::size_t>(kMaxMemoryBytes / largest)});
  Runner(results, hooks, stop).run_all(threads, 2 * threads <= most_threads);
  return stop.stop_requested() ? std::nullopt : std::optional(std::move(results));
}

}  // namespace freshet::lab
