#include "daemon/hub/mirror.hpp"

#include <utility>

#include <sys/socket.h>

#include "daemon/base/json_line.hpp"
#include "daemon/base/log.hpp"
#include "daemon/web/hosts.hpp"

namespace freshet::hub {
namespace {

using namespace std::chrono_literals;

constexpr Duration kAcceptPause = 50ms;
// A small file is verified within this time, and then none of it is sent unverified.
constexpr Duration kTimeToVerify = 1s;
// So many bytes are held back until the file is verified. One of them is sent whenever nothing else has been
// for a while, since a client hangs up after 10 s of silence.
constexpr std::uint64_t kHeldBackBytes = 4096;
constexpr Duration kKeepAliveTime = 3s;
// After so long with nothing to send, the client is told to come back. It does so five times.
constexpr Duration kMaxSilentTime = 7s;
constexpr Duration kMinRetryAfter = 5s;
constexpr Duration kMaxRetryAfter = 5min;
constexpr std::string_view kRestartsQuery = "?restarts=1";

void send_json(ClientConnection& client, const ClientRequest& request, int status, Headers headers,
               const std::string& body) {
  headers.emplace_back("Content-Type", "application/json");
  client.send_head(status, headers, body.size());
  if (request.method != "HEAD") client.send(body);
}

void send_error(ClientConnection& client, const ClientRequest& request, Headers headers,
                const HubError& error) {
  log::debug("the mirror answers {}: {}", error.status(), error.what());
  headers.emplace_back("X-Error-Message", error.what());
  if (!error.code().empty()) headers.emplace_back("X-Error-Code", error.code());
  if (error.status() == http_status::kTooManyRequests)
    headers.emplace_back("Retry-After",
                         std::to_string(std::clamp(error.wait(), kMinRetryAfter, kMaxRetryAfter) / 1s));
  send_json(client, request, error.status(), std::move(headers),
            JsonLine("error", {{"error", error.what()}}).dump());
}

HubError no_such_entry(const Route& route) {
  return {http_status::kNotFound,
          fmt::format("{} has no {}", route.revision.repository, printable(route.path)), "EntryNotFound"};
}

}  // namespace

Mirror::Mirror(Hub& hub, const Endpoint& listen, std::vector<std::string> hosts)
    : hub_(hub),
      listener_(listen),
      hosts_(std::move(hosts)),
      socket_(listen_for_clients(listener_)),
      max_clients_(std::clamp<std::size_t>(descriptor_limit() / 8, 1, 512)),
      threads_(max_clients_),
      acceptor_([this] { accept_clients(); }) {}

Mirror::~Mirror() {
  stop_.request_stop();
  shutdown(socket_.descriptor(), SHUT_RDWR);
}

// Clients beyond the limit wait in the kernel's queue.
void Mirror::accept_clients() {
  name_this_thread("hub mirror");
  while (!stop_.stop_requested()) {
    const int accepted =
        clients_ < max_clients_ ? accept4(socket_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC) : -1;
    if (accepted < 0) {
      std::this_thread::sleep_for(kAcceptPause);
      continue;
    }
    ++clients_;
    threads_.post([this, client = std::make_shared<ClientConnection>(File(accepted, socket_.path()))] {
      const std::stop_callback on_stop(stop_.get_token(), [&] { client->interrupt(); });
      try {
        serve(*client);
      } catch (const ClientConnection::Gone&) {
        log::debug("a client of the mirror has gone");
      } catch (const std::exception& error) {
        log::warn("a request to the mirror failed: {}", error.what());
      }
      --clients_;
    });
  }
}

void Mirror::serve(ClientConnection& client) {
  for (bool goes_on = true; goes_on;) {
    const ClientRequest request = client.read_request();
    goes_on = request.keeps_alive;
    Headers headers{{"Connection", goes_on ? "keep-alive" : "close"}};
    try {
      answer(client, request, headers);
    } catch (const HubError& error) {
      send_error(client, request, headers, error);
    } catch (const Error& error) {
      log::warn("{}", error.what());
      send_error(client, request, headers, {http_status::kServerError, error.what()});
    }
  }
}

void Mirror::answer(ClientConnection& client, const ClientRequest& request, Headers& headers) {
  // A web page could otherwise fill the store, or read it under a name of its own that leads here.
  if (request.is_from_web_page || request.hosts.size() > 1 ||
      (!request.hosts.empty() && !web::is_allowed_host(request.hosts[0], hosts_)))
    throw HubError(http_status::kForbidden,
                   "the mirror does not answer web pages, or under that name; give the daemon --http-host");
  const std::optional<Route> route = Route::parse(request.target);
  if (!route)
    throw HubError(http_status::kNotFound, "the mirror has no such route; use the hub itself for this");
  if (request.method != "GET" && request.method != "HEAD")
    throw HubError(http_status::kMethodNotAllowed, "the mirror only reads; use the hub itself for this");

  const auto listing = hub_.catalog().resolve(route->revision, request.token, stop_.get_token());
  headers.emplace_back("X-Repo-Commit", listing->commit);
  if (route->kind == Route::Kind::kInfo)
    return send_json(client, request, http_status::kOk, headers, listing->info);
  if (route->kind == Route::Kind::kTree) {
    const std::string tree = listing->tree_json(route->path, route->is_recursive);
    if (!route->path.empty() && tree == "[]") throw no_such_entry(*route);
    return send_json(client, request, http_status::kOk, headers, tree);
  }
  const ListedEntry* entry = listing->find(route->path);
  if (entry == nullptr || entry->is_folder) throw no_such_entry(*route);
  const WantedFile wanted =
      hub_.catalog().locate(route->revision, *listing, *entry, request.token, stop_.get_token());
  // The hub's client then downloads from this commit, and can be told from one that would append a whole
  // answer. Behind a proxy, our address is not known.
  if (request.method == "HEAD" && !request.hosts.empty() &&
      request.hosts[0].ends_with(fmt::format(":{}", listener_.port))) {
    headers.emplace_back(
        "Location", fmt::format("http://{}{}{}", request.hosts[0],
                                route->revision.at(listing->commit).file_path(entry->path), kRestartsQuery));
  }
  send_file(client, request, wanted, headers);
}

// Until there is something to send, a failure can still be told in words. An answer starts only if it has
// bytes to send while it waits for the check.
Blob::Progress Mirror::await_start(ClientConnection& client, const Blob& blob, const ByteRange& range) {
  const std::uint64_t needed = range.end - range.start > kHeldBackBytes ? range.start : blob.size();
  const std::uint64_t before = blob.progress().arrived;
  const Instant deadline = Clock::now() + kMaxSilentTime;
  Blob::Progress now;
  while (Clock::now() < deadline) {
    client.throw_if_gone();
    now = blob.wait([](const Blob::Progress& progress) { return progress.is_verified; },
                    Clock::now() + kTimeToVerify, stop_.get_token());
    if (now.failure) throw HubError(*now.failure);
    if (now.is_verified || now.arrived > needed) return now;
  }
  const double waits_left = now.arrived > before ? static_cast<double>(needed - now.arrived) /
                                                       static_cast<double>(now.arrived - before)
                                                 : 0;
  const Duration wait =
      from_seconds(std::min(waits_left * to_seconds(kMaxSilentTime), to_seconds(kMaxRetryAfter)));
  throw HubError::busy("that part of the file has not arrived yet; try again",
                       std::max(wait, hub_.origin().time_to_wait()));
}

void Mirror::send_file(ClientConnection& client, const ClientRequest& request, const WantedFile& wanted,
                       Headers headers) {
  headers.insert(headers.end(), {{"ETag", fmt::format("\"{}\"", wanted.hash)},
                                 {"Accept-Ranges", "bytes"},
                                 {"Content-Type", "application/octet-stream"}});
  if (request.method == "HEAD") return client.send_head(http_status::kOk, headers, wanted.size);
  std::optional<ByteRange> range = parse_range(request.range, wanted.size);
  if (range && range->start >= range->end) {
    headers.emplace_back("Content-Range", fmt::format("bytes */{}", wanted.size));
    return client.send_head(http_status::kRangeNotSatisfiable, headers, 0);
  }

  // The client checks no hash, and what it wants to go on from may be wrong.
  const std::shared_ptr<Blob> blob = hub_.open(wanted);
  const auto may_resume_wrongly = [&] {
    return range && range->is_open && range->start > 0 && blob->may_have_been_sent_wrong();
  };
  const bool restarts = request.target.ends_with(kRestartsQuery);
  if (restarts && may_resume_wrongly()) range.reset();
  const ByteRange sent = range.value_or(ByteRange{0, wanted.size});
  const Blob::Progress progress = await_start(client, *blob, sent);
  if (may_resume_wrongly()) {
    if (restarts) client.abort();  // It asks again.
    throw HubError(http_status::kPreconditionFailed,
                   "the start of this file may have been sent wrong; download it again from its first byte");
  }
  if (range)
    headers.emplace_back("Content-Range",
                         fmt::format("bytes {}-{}/{}", range->start, range->end - 1, wanted.size));
  client.send_head(range ? http_status::kPartialContent : http_status::kOk, headers, sent.end - sent.start);
  try {
    send_while_it_arrives(client, *blob, progress.attempt, sent);
  } catch (const Error& error) {
    log::warn("{}", error.what());
    client.abort();
  }
}

void Mirror::send_while_it_arrives(ClientConnection& client, Blob& blob, std::uint32_t attempt,
                                   const ByteRange& range) {
  std::uint64_t position = range.start;
  const auto send_until = [&](std::uint64_t end) {
    if (end <= position) return;
    client.send_file(blob.file(), position, end);
    bytes_served_ += end - position;
    position = end;
  };
  const auto has_enough = [&](const Blob::Progress& now) {
    return now.is_verified || now.attempt != attempt ||
           std::min(now.arrived, range.end) > position + kHeldBackBytes;
  };
  while (position < range.end) {
    const Blob::Progress now = blob.wait(has_enough, Clock::now() + kKeepAliveTime, stop_.get_token());
    if (now.failure || now.attempt != attempt || stop_.stop_requested()) client.abort();
    if (now.is_verified) break;
    client.throw_if_gone();
    if (!blob.note_unverified_read(attempt)) client.abort();
    const std::uint64_t available = std::min(now.arrived, range.end);
    send_until(has_enough(now) ? available - kHeldBackBytes
                               : std::min({position + 1, available, range.end - 1}));
  }
  send_until(range.end - std::min<std::uint64_t>(range.end, 1));
  if (!blob.note_finished_read()) client.abort();
  send_until(range.end);
}

}  // namespace freshet::hub
