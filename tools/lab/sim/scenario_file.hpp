#pragma once

#include "daemon/base/file.hpp"
#include "tools/lab/sim/experiment.hpp"

namespace freshet::lab {

// The keys are in docs/simulate.md. Each value is checked alone, as flags may yet change the others.
Experiment read_scenario_file(const Path& path);

// A file that gives the same runs.
std::string scenario_text(const Experiment& experiment);

}  // namespace freshet::lab
