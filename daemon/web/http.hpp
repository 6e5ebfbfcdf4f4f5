// As much of an HTTP exchange as the routes need, free of Beast.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::web {

struct Request {
  std::string method;
  std::string target;
  std::vector<std::string> hosts;  // One for each Host header.
  bool has_body = false;
  bool is_http_1_0 = false;
};

namespace code {
inline constexpr std::string_view kOk = "200 OK";
inline constexpr std::string_view kBadRequest = "400 Bad Request";
inline constexpr std::string_view kForbidden = "403 Forbidden";
inline constexpr std::string_view kNotFound = "404 Not Found";
inline constexpr std::string_view kMethodNotAllowed = "405 Method Not Allowed";
inline constexpr std::string_view kHeaderTooLarge = "431 Request Header Fields Too Large";
inline constexpr std::string_view kUnavailable = "503 Service Unavailable";
}  // namespace code

// Clients that are sent the same text share one copy of it.
using Body = std::shared_ptr<const std::string>;

struct Response {
  std::string_view code;
  std::string_view content_type;
  Body body;

  static Response line(std::string_view code, std::string_view text);

  // The status line, the headers and the empty line.
  [[nodiscard]] std::string head(bool keep_alive) const;
};

}  // namespace freshet::web
