// One HTTP exchange, through libcurl.
#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <vector>

#include "core/util/bytes.hpp"
#include "daemon/hub/hub_error.hpp"

namespace freshet::hub {

struct HttpRequest {
  std::string url;
  std::string token;  // Sent to the URL's own host, and never after a redirect to another.
  bool is_head = false;
  std::vector<std::string> headers;
  long silent_seconds = 20;  // After so many, it fails.
};

// The last, after any redirects.
struct HttpReply {
  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
  [[nodiscard]] bool is_success() const { return status / 100 == 2; }

  int status = 0;
  std::map<std::string, std::string> headers;  // By their names in small letters.
};

// Gets the body of a successful reply. What it throws ends the exchange, and leaves through `exchange`.
using OnBody = std::function<void(const HttpReply&, ByteView)>;

// Throws HubError if no whole reply comes: a passing one, unless trying again cannot help.
HttpReply exchange(const HttpRequest& request, const OnBody& on_body, const std::stop_token& stop);

// Without its user, password and query, which may be secrets.
std::string shown_url(std::string_view url);

}  // namespace freshet::hub
