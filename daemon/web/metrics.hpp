#pragma once

#include <string>

namespace freshet::proto {
class Status;
}

namespace freshet::web {

// In Prometheus's text format. There are series for each share, but none for a peer, since IDs are free.
std::string render_metrics(const proto::Status& status);

}  // namespace freshet::web
