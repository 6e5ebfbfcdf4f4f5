#pragma once

#include <functional>
#include <memory>

#include "daemon/base/address.hpp"
#include "daemon/web/http.hpp"

namespace freshet::proto {
class Status;
}

namespace freshet::web {

struct Options {
  Endpoint listen;
  std::vector<std::string> hosts;  // Names that a Host header may give, beside localhost and IP addresses.
};

// Routes to serve in place of the daemon's. They are called on the server's thread, and must not wait.
class Site {
 public:
  virtual ~Site() = default;

  // From the header alone. It must refuse a body that is too long to keep in memory, or of unknown length.
  virtual std::optional<Response> refuse(const Request& request) = 0;
  virtual Response answer(const Request& request, std::string body) = 0;
};

// The read-only page and the metrics. It has a thread of its own, so that no client can hold up a transfer.
class Server {
 public:
  using OnStatus = std::function<void(proto::Status)>;
  // Called on the server's thread. It answers once, on any thread, or never if the daemon is stopping.
  using AskStatus = std::function<void(OnStatus)>;

  // Starts listening; throws Error if it cannot.
  Server(const Options& options, AskStatus ask_status);
  Server(const Endpoint& listen, Site& site);  // The site outlives the server.
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] const Endpoint& listener() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet::web
