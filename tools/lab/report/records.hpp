// Outcomes for programs to read. JSON keys and CSV columns have the same names.
#pragma once

#include <span>

#include "tools/lab/sim/simulation.hpp"

namespace freshet::lab {

// Every `sample`, every `fetcher`, then the `summary`.
void print_events(const Outcome& outcome);

std::string samples_csv(std::span<const Outcome> outcomes);
std::string fetchers_csv(std::span<const Outcome> outcomes);

}  // namespace freshet::lab
