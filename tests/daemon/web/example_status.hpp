#pragma once

#include "proto/control.pb.h"

namespace freshet::test {

// A seed with two receivers, and a fetch with a hostile name, a neighbour and a ban.
proto::Status example_status();

}  // namespace freshet::test
