// Sentences to go below the table of results.
#pragma once

#include "tools/lab/sim/runner.hpp"

namespace freshet::lab {

// For each comparison that was asked for and cannot differ, the reason.
std::vector<std::string> why_no_difference(const Results& results);

// Those, after what the table has no column for.
std::vector<std::string> summary_notes(const Results& results);

}  // namespace freshet::lab
