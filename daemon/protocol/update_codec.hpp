#pragma once

#include "daemon/protocol/messages.hpp"

namespace freshet::proto {
class Update;
}

namespace freshet::protocol {

void write_update(const Update& update, proto::Update& wire);
Update read_update(const proto::Update& wire);  // Throws InvalidData.

}  // namespace freshet::protocol
