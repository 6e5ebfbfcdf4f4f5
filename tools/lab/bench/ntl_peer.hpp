#pragma once

#include "tools/lab/bench/run.hpp"

namespace freshet::bench {

// NTL's mat_ZZ_p product of the job's weights and inputs, on this core, in GB/s of `outputs`, which it must
// equal. Converting to and from NTL's numbers is not timed. Empty in a build without NTL.
std::optional<Peer> ntl_product(const MixJob& job, const Payloads& outputs);

}  // namespace freshet::bench
