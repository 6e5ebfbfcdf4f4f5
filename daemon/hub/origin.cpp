#include "daemon/hub/origin.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "daemon/base/text.hpp"
#include "daemon/hub/byte_range.hpp"

namespace freshet::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxDocumentBytes = std::size_t{64} << 20;
constexpr Duration kFirstBackoff = 250ms;
constexpr Duration kMaxBackoff = 8s;
constexpr Duration kDownloadPatience = 20s;  // Without a new byte.
constexpr Duration kQuotaWindow = 5min;      // The hub's.

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + label.size());
  return parse_count(text.substr(0, text.find_first_not_of("0123456789")));
}

HubError refusal_in(const std::string& url, const HttpReply& reply) {
  const std::string reason = reply.header("x-error-message");
  const char* remedy =
      reply.status == http_status::kTooManyRequests || reply.status >= http_status::kServerError
          ? "try again later"
          : "check the name, and give a token that may read it";
  // 502 is kept for what no further try can mend.
  const int status = reply.status >= http_status::kServerError ? http_status::kUnavailable : reply.status;
  return {status < http_status::kBadRequest ? http_status::kBadGateway : status,
          fmt::format("{} answered {}{}; {}", shown_url(url), reply.status,
                      reason.empty() ? "" : fmt::format(" ({})", printable(reason.substr(0, 300))), remedy),
          reply.header("x-error-code")};
}

void sleep_until(Instant time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
  if (stop.stop_requested()) throw HubError(http_status::kUnavailable, "the download was stopped");
}

}  // namespace

std::optional<Duration> wait_asked_in(const HttpReply& reply) {
  std::optional<std::uint64_t> seconds = parse_count(reply.header("retry-after"));
  if (!seconds) seconds = number_after(reply.header("ratelimit"), ";t=");
  if (!seconds) return std::nullopt;
  return std::chrono::seconds(std::min<std::uint64_t>(*seconds, kQuotaWindow / 1s));
}

HttpReply Origin::retry(const std::string& url, const std::function<HttpReply()>& attempt,
                        const Instant& deadline, Duration most_wait, const std::stop_token& stop) {
  Instant next = Clock::now();
  Duration waited{};
  for (Duration backoff = kFirstBackoff;; backoff = std::min(2 * backoff, kMaxBackoff)) {
    const Instant not_before = not_before_;
    waited += std::max(not_before - Clock::now(), Duration{});
    if (waited > most_wait)
      throw HubError::busy(refusal_in(url, {http_status::kTooManyRequests}).what(), time_to_wait());
    sleep_until(std::max(next, not_before), stop);
    const Instant deadline_before = deadline;
    try {
      HttpReply reply = attempt();
      if (reply.is_success()) return reply;
      if (reply.status != http_status::kTooManyRequests) throw refusal_in(url, reply);
      not_before_ = std::max(not_before_.load(),
                             Clock::now() + std::max(wait_asked_in(reply).value_or(backoff), kFirstBackoff));
    } catch (const HubError& error) {
      if (deadline != deadline_before) backoff = kFirstBackoff;
      next = Clock::now() + backoff;
      if (!error.is_passing() || error.status() == http_status::kBadGateway || next > deadline + waited)
        throw;
    }
  }
}

Origin::Document Origin::get(const HttpRequest& request, Duration patience, const std::stop_token& stop) {
  std::string body;
  const auto keep = [&](const HttpReply& /*reply*/, ByteView bytes) {
    if (body.size() + bytes.size() > kMaxDocumentBytes)
      throw HubError(http_status::kBadGateway,
                     fmt::format("{} sent over 64 MiB; check that it is a hub", shown_url(request.url)));
    body += text_of(bytes);
  };
  const auto attempt = [&] {
    body.clear();
    return exchange(request, keep, stop);
  };
  HttpReply reply =
      retry(request.url, attempt, Clock::now() + patience, patience > Duration{} ? kQuotaWindow : 2s, stop);
  return {std::move(reply), std::move(body)};
}

std::uint64_t Origin::download(HttpRequest request, std::uint64_t offset, bool is_checked, const Sink& sink,
                               const std::stop_token& stop) {
  Instant deadline = Clock::now() + kDownloadPatience;
  std::uint64_t furthest = offset;
  std::string validator;
  bool has_begun = false;
  const auto take = [&](const HttpReply& reply, ByteView bytes) {
    if (!std::exchange(has_begun, true)) {
      const auto start = reply.status == http_status::kPartialContent
                             ? number_after(reply.header("content-range"), "bytes ")
                             : 0;
      if (!start || *start > offset) throw refusal_in(request.url, reply);
      offset = *start;
      const std::string tag = reply.header("etag");
      validator = tag.starts_with('"') ? tag : reply.header("last-modified");
    }
    bytes_downloaded_ += bytes.size();
    sink(offset, bytes);
    offset += bytes.size();
    if (offset > furthest) deadline = Clock::now() + kDownloadPatience;
    furthest = std::max(furthest, offset);
  };
  const auto attempt = [&] {
    if (!is_checked && validator.empty()) offset = 0;
    has_begun = false;
    request.headers.clear();
    if (offset > 0) request.headers.push_back(fmt::format("Range: bytes={}-", offset));
    if (offset > 0 && !is_checked) request.headers.push_back("If-Range: " + validator);
    return exchange(request, take, stop);
  };
  const HttpReply reply = retry(request.url, attempt, deadline, 2 * kQuotaWindow, stop);
  return has_begun || reply.status == http_status::kPartialContent ? offset : 0;
}

}  // namespace freshet::hub
