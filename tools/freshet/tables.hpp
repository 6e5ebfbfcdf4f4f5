// A daemon's status for people, on stdout.
#pragma once

#include "proto/control.pb.h"

namespace freshet::tools {

void print_shares(const proto::Status& status);
void print_peers(const proto::Status& status);
void print_node(const proto::Status& status);
void print_share(const proto::Share& share);

}  // namespace freshet::tools
