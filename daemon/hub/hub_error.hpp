#pragma once

#include <memory>
#include <string>

#include "core/util/error.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::hub {

namespace http_status {
inline constexpr int kOk = 200;
inline constexpr int kPartialContent = 206;
inline constexpr int kBadRequest = 400;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kMethodNotAllowed = 405;
inline constexpr int kRequestTimeout = 408;
inline constexpr int kPreconditionFailed = 412;
inline constexpr int kRangeNotSatisfiable = 416;
inline constexpr int kTooManyRequests = 429;
inline constexpr int kServerError = 500;
inline constexpr int kBadGateway = 502;
inline constexpr int kUnavailable = 503;
inline constexpr int kInsufficientStorage = 507;
}  // namespace http_status

// A failure, with what the mirror answers for it.
class HubError : public Error {
 public:
  // `code` is the hub's X-Error-Code, by which its clients tell failures apart.
  HubError(int status, const std::string& message, std::string code = {})
      : Error(message), status_(status), code_(std::make_shared<const std::string>(std::move(code))) {}

  static HubError busy(const std::string& message, Duration wait) {
    HubError error(http_status::kTooManyRequests, message);
    error.wait_ = wait;
    return error;
  }

  [[nodiscard]] Duration wait() const { return wait_; }  // Before trying again. Zero if it is not known.
  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] const std::string& code() const { return *code_; }
  // The origin has not said no; it has said nothing.
  [[nodiscard]] bool is_passing() const {
    return status_ >= http_status::kServerError || status_ == http_status::kTooManyRequests ||
           status_ == http_status::kRequestTimeout;
  }

 private:
  int status_;
  Duration wait_{};
  std::shared_ptr<const std::string> code_;  // So that copying cannot throw.
};

}  // namespace freshet::hub
