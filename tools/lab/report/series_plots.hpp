// What is charted of an experiment with sweeps or repeats: means over the values of the first sweep.
#pragma once

#include "tools/lab/sim/runner.hpp"

namespace freshet::lab {

// The first two measures are time, and then pollution or, without attackers, the download rate. A second
// sweep gives the lines of a chart if there is one defence, and otherwise a set of charts for each of its
// values.
std::vector<std::string> plot_series(const Results& results, bool only_first_two);

}  // namespace freshet::lab
