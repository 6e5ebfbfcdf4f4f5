#pragma once

#include <atomic>
#include <optional>

#include "daemon/base/ids.hpp"
#include "daemon/hub/curl.hpp"

namespace freshet::hub {

// Requests to one server, which are tried again when they fail. After a 429, all of them wait. Thread-safe.
// Failures are HubErrors, with the server's own status and code where it has answered.
class Origin {
 public:
  struct Document {
    HttpReply reply;
    std::string body;
  };

  // Gets bytes and where they belong. It is given earlier ones again if the server cannot resume.
  using Sink = std::function<void(std::uint64_t offset, ByteView bytes)>;

  // For JSON of up to 64 MiB. It gives up once `patience` is spent.
  Document get(const HttpRequest& request, Duration patience, const std::stop_token& stop);

  // From `offset` to the end, and returns where that is. Unless the caller checks a hash, it resumes only if
  // the server vouches that the file is still the same.
  std::uint64_t download(HttpRequest request, std::uint64_t offset, bool is_checked, const Sink& sink,
                         const std::stop_token& stop);

  [[nodiscard]] Duration time_to_wait() const {
    return std::max(not_before_.load() - Clock::now(), Duration{});
  }
  [[nodiscard]] std::uint64_t bytes_downloaded() const { return bytes_downloaded_; }

 private:
  // `attempt` may move the deadline.
  HttpReply retry(const std::string& url, const std::function<HttpReply()>& attempt, const Instant& deadline,
                  Duration most_wait, const std::stop_token& stop);

  std::atomic<Instant> not_before_{};
  std::atomic<std::uint64_t> bytes_downloaded_ = 0;
};

// From Retry-After or the hub's RateLimit. Empty if neither gives a number of seconds.
std::optional<Duration> wait_asked_in(const HttpReply& reply);

}  // namespace freshet::hub
