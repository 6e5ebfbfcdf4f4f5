// Makes all the runs of an experiment, several at a time. The results do not depend on how many.
#pragma once

#include <stop_token>

#include "tools/lab/sim/experiment.hpp"
#include "tools/lab/sim/simulation.hpp"

namespace freshet::lab {

struct Run {
  Scenario scenario;  // With its own random seed, and the group that its profile stands for.
  Outcome outcome;
};

// Runs are in the order of variants, then defences, then random seeds.
struct Results {
  [[nodiscard]] std::span<const Run> repeats(std::size_t variant, std::size_t defence) const {
    return std::span(runs).subspan((variant * experiment.defences.size() + defence) * experiment.repeat,
                                   experiment.repeat);
  }

  Experiment experiment;
  std::vector<Variant> variants;
  std::vector<Run> runs;
};

// Any of these may be null. They are called one at a time, on any thread.
struct RunnerHooks {
  std::function<void(double share_done)> on_progress;
  std::function<void(const Run&)> on_run;  // In order.
  // Of the last variant under its first random seed.
  std::function<void(std::size_t defence, const Frame&)> on_frame;
};

// The experiment has no conflict. Empty if it was asked to stop.
std::optional<Results> run_experiment(const Experiment& experiment, unsigned most_threads,
                                      const RunnerHooks& hooks = {}, const std::stop_token& stop = {});

}  // namespace freshet::lab
