#include "daemon/web/routes.hpp"

#include "daemon/base/text.hpp"
#include "daemon/status/events.hpp"
#include "daemon/web/hosts.hpp"
#include "daemon/web/metrics.hpp"
#include "daemon/web/page_files.hpp"

namespace freshet::web {
namespace {

Body body_of(std::string text) { return std::make_shared<const std::string>(std::move(text)); }

std::optional<Response> refusal(const Request& request, std::span<const std::string> allowed_hosts) {
  // Some health checkers speak HTTP/1.0 and name no host. A browser always names one.
  if (request.hosts.size() > 1 || (request.hosts.empty() && !request.is_http_1_0))
    return Response::line(Code::bad_request, "the request does not name one host; send one Host header");
  if (!request.hosts.empty() && !is_allowed_host(request.hosts[0], allowed_hosts)) {
    return Response::line(
        Code::forbidden,
        fmt::format("the host \"{}\" is not allowed; use an IP address, or give the daemon --http-host NAME",
                    printable(request.hosts[0])));
  }
  if (request.method != "GET" && request.method != "HEAD")
    return Response::line(Code::method_not_allowed, "this server is read-only; use GET or HEAD");
  if (request.has_body) return Response::line(Code::bad_request, "the request has a body; send it without");
  return std::nullopt;
}

std::string event_lines(const proto::Status& status) {
  std::string lines;
  for (const JsonLine& event : status::status_events(status)) lines += event.dump() + '\n';
  return lines;
}

}  // namespace

std::variant<Response, View> route(const Request& request, std::span<const std::string> allowed_hosts) {
  if (auto refused = refusal(request, allowed_hosts)) return std::move(*refused);
  const std::string path = request.target.substr(0, request.target.find('?'));
  if (path == "/status") return View::kEvents;
  if (path == "/metrics") return View::kMetrics;
  if (path == "/healthz") return View::kHealth;
  for (const PageFile& file : page_files()) {
    if (path == fmt::format("/{}", file.name == "index.html" ? "" : file.name))
      return Response::file(file.name, body_of(std::string(file.text)));
  }
  return Response::line(Code::not_found, "there is no such page; try /, /status, /metrics or /healthz");
}

Response Snapshot::show(View view) {
  if (view == View::kEvents) {
    if (!events_) events_ = body_of(event_lines(*status_));
    return {Code::ok, "application/x-ndjson", events_};
  }
  if (view == View::kMetrics) {
    if (!metrics_) metrics_ = body_of(render_metrics(*status_));
    return {Code::ok, "text/plain; version=0.0.4; charset=utf-8", metrics_};
  }
  return Response::line(Code::ok, "ok");
}

}  // namespace freshet::web
