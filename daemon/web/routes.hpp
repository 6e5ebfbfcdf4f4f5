#pragma once

#include <span>
#include <variant>

#include "daemon/web/http.hpp"

namespace freshet::proto {
class Status;
}

namespace freshet::web {

enum class View { kEvents, kMetrics, kHealth };

// The response, or the view of the daemon's status that the request asks for.
std::variant<Response, View> route(const Request& request, std::span<const std::string> allowed_hosts);

// One status. Each view of it is rendered at most once.
class Snapshot {
 public:
  explicit Snapshot(std::shared_ptr<const proto::Status> status) : status_(std::move(status)) {}

  Response show(View view);

 private:
  std::shared_ptr<const proto::Status> status_;
  Body events_;
  Body metrics_;
};

}  // namespace freshet::web
