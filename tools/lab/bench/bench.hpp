// `freshet-lab bench`: times the code that the daemon runs, on random data, and checks what it timed.
#pragma once

#include <string>
#include <vector>

#include "gpu/backend_choice.hpp"

namespace freshet::bench {

struct Options {
  std::vector<std::string> names;  // Empty for all that apply to the backend.
  BackendOptions backend;
  bool json = false;  // One object a line, instead of a table.
};

// Prints to stdout. Throws Error for an unknown name, one that the backend lacks, or a wrong result.
void run(const Options& options);

std::vector<std::string> names();

}  // namespace freshet::bench
