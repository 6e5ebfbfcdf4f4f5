#pragma once

#include "daemon/control/changes.hpp"
#include "daemon/control/disk_monitor.hpp"
#include "daemon/control/imports.hpp"
#include "daemon/control/server.hpp"
#include "gpu/routed_backend.hpp"

namespace freshet::control {

// Only one daemon may have a state folder. The lock lasts as long as the file is open. Throws Error.
File lock_state_folder(const Path& state_folder);

// Many shares on one node: remembered in the state folder, and changed over the control socket. For the
// network thread; it is destroyed once the loop has stopped, and before the node.
class Daemon {
 public:
  struct Options {
    std::string version;
    Path download_folder;
    ShareManager::OnEvent on_event;
    Imports::Options imports;
  };

  // The caller holds the lock. The shares that were not paused start again once the loop runs.
  Daemon(session::Node& node, const RoutedBackend& backend, const storage::StateFolder& state,
         Options options);

  [[nodiscard]] proto::Status status(const proto::Request::Query& query);
  [[nodiscard]] proto::Node report_node();

 private:
  void restore(const storage::StateFolder& state);
  void handle(const proto::Request& request, const Server::Answer& answer);

  session::Node& node_;
  const RoutedBackend& backend_;
  std::string version_;
  Instant started_ = Clock::now();
  Shares shares_;
  Changes changes_;
  ShareManager manager_;  // Its threads use the two above, so it is destroyed first.
  Channels channels_;
  DiskMonitor monitor_;
  Imports imports_;
  Server server_;
};

}  // namespace freshet::control
