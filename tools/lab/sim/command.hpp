// freshet-lab simulate
#pragma once

#include "tools/lab/sim/experiment.hpp"

namespace freshet::lab {

struct SimulateOptions {
  Experiment experiment;
  std::optional<unsigned> jobs;  // Without it, as many as there are cores.
  bool json = false;

  // Files to write; empty for none.
  std::string report;
  std::string chart;
  std::string samples_csv;
  std::string fetchers_csv;
};

// Pollution and fetchers that never finish are results, not errors.
void run_simulations(const SimulateOptions& options);

}  // namespace freshet::lab
