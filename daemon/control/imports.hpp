#pragma once

#include "daemon/control/server.hpp"
#include "daemon/hub/options.hpp"
#include "daemon/session/node.hpp"

namespace freshet::hub {
class Hub;
class Mirror;
}  // namespace freshet::hub

namespace freshet::control {

// What a daemon takes from outside the fleet: the hub's mirror, and `add` with an hf:// name or a URL. For
// the network thread; it is destroyed once the loop has stopped.
class Imports {
 public:
  struct Options {
    hub::Options hub;
    std::optional<Endpoint> mirror;
    std::vector<std::string> mirror_hosts;
  };

  // Throws Error if the mirror or the fleet cannot be set up.
  Imports(session::Node& node, Options options, Path download_folder);
  Imports(const Imports&) = delete;
  Imports& operator=(const Imports&) = delete;
  ~Imports();

  // Throws Error for a request that is malformed.
  void start(const proto::Request::Import& request, const Server::Answer& answer);
  void report(proto::Node& node) const;

 private:
  hub::Hub& hub();  // A daemon that never uses it has no store.
  [[nodiscard]] Path target_of(const proto::Request::Import& request, const std::string& name) const;
  void run(std::function<proto::Reply::Imported(const std::stop_token&)> work, const Server::Answer& answer);

  session::Node& node_;
  Options options_;
  Path download_folder_;
  std::unique_ptr<hub::Hub> hub_;
  std::unique_ptr<hub::Mirror> mirror_;
  std::stop_source stop_;
  BlockingPool threads_{16};
};

}  // namespace freshet::control
