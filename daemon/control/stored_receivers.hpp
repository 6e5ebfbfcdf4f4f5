// A source's receivers, as its record keeps them between runs.
#pragma once

#include "daemon/status/progress_table.hpp"
#include "proto/control.pb.h"

namespace freshet::control {

void store_receivers(const status::ProgressTable::Entries& receivers, proto::StoredShare& record);

// None if the source has had a new link since.
status::ProgressTable::Entries stored_receivers(const proto::StoredShare& record);

}  // namespace freshet::control
