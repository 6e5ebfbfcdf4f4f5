#include "tools/lab/serve/access.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/base/address.hpp"
#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

// With any port, since a tunnel changes it. Another name is some site's, which points it at this machine.
bool names_loopback(std::string_view host) {
  const std::optional<HostPort> address = HostPort::parse(host, 80);
  return address && is_loopback_name(address->host);
}

// Digests are compared, so that the time tells nothing of how much was right.
bool starts_with_token(std::string_view target, std::string_view token) {
  const std::string prefix = fmt::format("/{}/", token);
  return sha256(bytes_of(target.substr(0, prefix.size()))) == sha256(bytes_of(prefix));
}

}  // namespace

bool is_loopback_name(std::string_view host) {
  return host == "localhost" || host == "127.0.0.1" || host == "::1";
}

std::optional<web::Response> find_refusal(const web::Request& request, std::string_view token) {
  using web::Code;
  const auto refuse = web::Response::line;
  if (request.hosts.size() != 1 || !names_loopback(request.hosts[0]))
    return refuse(Code::forbidden,
                  "the host is not this machine's loopback; use 127.0.0.1, [::1] or localhost");
  for (const std::string& origin : request.origins) {
    if (origin != "http://" + request.hosts[0])
      return refuse(Code::forbidden, "the request comes from another site; use the workbench's own page");
  }
  if (!starts_with_token(request.target, token))
    return refuse(Code::forbidden,
                  "the token is missing or wrong; open the whole address that `serve` printed");
  if (request.method != "GET" && request.method != "POST")
    return refuse(Code::method_not_allowed, "the method is not served; use GET or POST");
  if (!request.content_length)
    return refuse(Code::length_required, "the body comes in chunks; send it with Content-Length");
  if (*request.content_length > (request.method == "POST" ? kMaxUploadBytes : 0)) {
    return refuse(Code::payload_too_large,
                  fmt::format("the body is too long; POST a file of at most {} MiB", kMaxFileBytes >> 20));
  }
  return std::nullopt;
}

std::string_view path_below_token(const web::Request& request, std::string_view token) {
  const std::string_view path = std::string_view(request.target).substr(token.size() + 2);
  return path.substr(0, path.find('?'));
}

}  // namespace freshet::lab
