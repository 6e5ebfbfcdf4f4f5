// freshet-lab serve
#pragma once

#include "daemon/base/address.hpp"
#include "gpu/backend_choice.hpp"

namespace freshet::lab {

// 127.0.0.1 or [::1], with a port. Throws UsageError for any other address.
Endpoint parse_loopback_address(std::string_view text);

// Prints the workbench's address, and serves until stopped.
void serve(const Endpoint& listen, const BackendOptions& backend);

}  // namespace freshet::lab
