// A scenario, with the defences, swept settings and random seeds to try it under.
#pragma once

#include "tools/lab/sim/sweep.hpp"

namespace freshet::lab {

inline constexpr std::size_t kMaxRuns = 10'000;

struct Experiment {
  std::string title = "Simulated swarm";
  std::string file_name;  // Without its folder; empty if there were only flags.
  Scenario scenario;
  std::vector<Defence> defences{Defence{}};
  std::vector<Sweep> sweeps;
  std::size_t repeat = 1;   // With random seeds that count up from the scenario's.
  std::string summary_csv;  // A file to write; empty for none.

  // Whether a defence has more than one run.
  [[nodiscard]] bool is_series() const { return !sweeps.empty() || repeat > 1; }
};

// One value of each sweep.
struct Variant {
  std::vector<std::string> values;
  Scenario scenario;
};

// The last sweep varies fastest. Without sweeps there is one, the scenario itself.
std::vector<Variant> variants_of(const Experiment& experiment);

// "peers=8, delay=1ms".
std::string variant_name(const Experiment& experiment, const Variant& variant);

// The most that one run could take, and that all runs at one time may.
double memory_bytes(const Scenario& scenario);
inline constexpr double kMaxMemoryBytes = 4e9;

// Among settings that are each within their own bounds: "<cause>; <remedy>".
std::optional<std::string> find_conflict(const Experiment& experiment);

}  // namespace freshet::lab
