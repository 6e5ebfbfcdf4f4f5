// A source's receivers, as its record keeps them between runs.
#pragma once

#include "daemon/node/roster.hpp"
#include "proto/control.pb.h"

namespace freshet::control {

void store_receivers(const node::Roster::Entries& receivers, proto::StoredShare& record);

// None if the source has had a new link since.
node::Roster::Entries stored_receivers(const proto::StoredShare& record);

}  // namespace freshet::control
