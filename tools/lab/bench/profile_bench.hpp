// `freshet-lab bench --save-profile`: what checks cost here, for the simulator.
#pragma once

#include "gpu/backend_choice.hpp"
#include "tools/lab/sim/profile.hpp"

namespace freshet::bench {

// For every group, with the call that a fetcher makes. Prints a line for each figure.
lab::Profile measure_profile(const BackendOptions& options);

}  // namespace freshet::bench
