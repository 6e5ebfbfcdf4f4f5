// What is charted. Each chart is an SVG document.
#pragma once

#include "tools/lab/sim/runner.hpp"

namespace freshet::lab {

// Polluted peers over time or, with sweeps or repeats, time and pollution side by side.
std::string plot_headline(const Results& results);
std::vector<std::string> plot_all(const Results& results);

}  // namespace freshet::lab
