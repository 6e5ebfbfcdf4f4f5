// `fetch` and `add` with an hf:// name or a URL. They throw Error.
#pragma once

#include "tools/freshet/control.hpp"

namespace freshet::tools {

void fetch_from_hub(const FetchOptions& options);
void add_from_hub(const ControlOptions& control, const AddOptions& options);
// Has the daemon download it, and returns its path.
std::string import_url(const ControlOptions& control, const AddOptions& options);

}  // namespace freshet::tools
