// What is charted. Each chart is an SVG document with a line or a bar for each outcome.
#pragma once

#include <span>

#include "tools/lab/sim/simulation.hpp"

namespace freshet::lab {

std::string plot_polluted_peers(std::span<const Outcome> outcomes);
std::vector<std::string> plot_all(std::span<const Outcome> outcomes);

}  // namespace freshet::lab
