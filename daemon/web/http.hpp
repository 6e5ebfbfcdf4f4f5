// As much of an HTTP exchange as the routes need.
#pragma once

#include <memory>
#include <optional>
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
  std::vector<std::string> origins;             // One for each Origin header.
  std::optional<std::uint64_t> content_length;  // Empty for a body in chunks.
};

using Code = boost::beast::http::status;

// Clients that are sent the same text share one copy of it.
using Body = std::shared_ptr<const std::string>;

struct Response {
  Code code;
  std::string_view content_type;
  Body body;

  static Response line(Code code, std::string_view text);
  static Response file(std::string_view name, Body body);  // The name's ending gives the type.
};

}  // namespace freshet::web
