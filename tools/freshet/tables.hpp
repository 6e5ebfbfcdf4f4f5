// A daemon's status for people, on stdout.
#pragma once

#include "proto/control.pb.h"

namespace freshet::tools {

std::string time_span(double seconds);
// Who lags and why, where fewer receivers are whole than are wanted.
std::string describe_shortfall(const proto::Share& share, std::size_t wanted);

void print_shares(const proto::Status& status);
void print_peers(const proto::Status& status);
void print_node(const proto::Status& status);
void print_share(const proto::Share& share);

}  // namespace freshet::tools
