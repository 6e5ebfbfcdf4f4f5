// As much of an HTTP exchange as the routes need.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/beast/http/status.hpp>

namespace freshet::web {

struct Request {
  std::string method;
  std::string target;
  std::vector<std::string> hosts;  // One for each Host header.
  bool has_body = false;
  bool is_http_1_0 = false;
};

using Code = boost::beast::http::status;

// Clients that are sent the same text share one copy of it.
using Body = std::shared_ptr<const std::string>;

struct Response {
  Code code;
  std::string_view content_type;
  Body body;

  static Response line(Code code, std::string_view text);
};

}  // namespace freshet::web
