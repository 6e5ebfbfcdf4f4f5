// What a daemon tells of itself and its shares. For the network thread only.
#pragma once

#include "daemon/control/shares.hpp"

namespace freshet::control {

proto::Share report_share(const HostedShare& share, bool with_details);

// The resources of this process.
void report_process(proto::Node& node);

void add_traffic(proto::Traffic& sum, const Traffic& more);

}  // namespace freshet::control
