#include "daemon/web/http.hpp"

#include "daemon/base/text.hpp"

namespace freshet::web {
namespace {

// Names come from strangers. Should one ever be taken for markup, it can still run nothing and load nothing.
constexpr std::string_view kFixedHeaders =
    "Allow: GET, HEAD\r\n"
    "Cache-Control: no-store\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "X-Frame-Options: DENY\r\n";

}  // namespace

Response Response::line(std::string_view code, std::string_view text) {
  return {code, "text/plain; charset=utf-8", std::make_shared<const std::string>(concat(text, "\n"))};
}

std::string Response::head(bool keep_alive) const {
  return concat("HTTP/1.1 ", code, "\r\nContent-Type: ", content_type, "\r\nContent-Length: ", body->size(),
                "\r\nConnection: ", keep_alive ? "keep-alive" : "close", "\r\n", kFixedHeaders, "\r\n");
}

}  // namespace freshet::web
