#pragma once

#include "tools/lab/sim/runner.hpp"

namespace freshet::lab {

// One HTML document that runs no script and loads nothing.
std::string report_page(const Results& results);

}  // namespace freshet::lab
