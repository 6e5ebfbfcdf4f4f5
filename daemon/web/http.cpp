#include "daemon/web/http.hpp"

#include "daemon/base/text.hpp"

namespace freshet::web {
namespace {

std::string_view content_type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "application/octet-stream";
}

}  // namespace

Response Response::line(Code code, std::string_view text) {
  return {code, "text/plain; charset=utf-8", std::make_shared<const std::string>(fmt::format("{}\n", text))};
}

Response Response::file(std::string_view name, Body body) {
  return {Code::ok, content_type_of(name), std::move(body)};
}

}  // namespace freshet::web
