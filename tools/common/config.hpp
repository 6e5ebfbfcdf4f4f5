#pragma once

#include "tools/common/options.hpp"

namespace freshet::tools {

// Takes each setting that no flag has settled from the environment, or else from the config file. A list
// comes whole from one of the three. Throws UsageError, naming the variable or the file's line.
void complete_options(PeerOptions& options);

}  // namespace freshet::tools
