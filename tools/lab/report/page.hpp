#pragma once

#include <span>

#include "tools/lab/sim/experiment.hpp"
#include "tools/lab/sim/simulation.hpp"

namespace freshet::lab {

// One HTML document that runs no script and loads nothing.
std::string report_page(const Experiment& experiment, std::span<const Outcome> outcomes);

}  // namespace freshet::lab
