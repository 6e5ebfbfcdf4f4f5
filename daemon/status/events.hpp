// A daemon's status as JSON events: what `--json` prints, and what the live page reads.
#pragma once

#include "daemon/base/json_line.hpp"
#include "daemon/status/share_status.hpp"
#include "proto/control.pb.h"

namespace freshet::status {

const char* state_name(proto::Share::State state);
const char* hook_state_name(proto::Share::HookState state);

proto::Multicast to_proto(const MulticastStatus& status);
void add_multicast_fields(const proto::Multicast& multicast, JsonLine::Fields& fields);

JsonLine node_event(const proto::Node& node);
JsonLine share_event(const proto::Share& share, std::string event = "status");
std::vector<JsonLine> peer_events(const proto::Share& share);  // Its neighbours, and then its bans.

// The node; then each share, followed by whatever details it has.
std::vector<JsonLine> status_events(const proto::Status& status);

}  // namespace freshet::status
