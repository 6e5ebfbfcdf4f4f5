#pragma once

#include <set>

#include "daemon/hub/options.hpp"
#include "daemon/session/node_options.hpp"
#include "gpu/backend_choice.hpp"

namespace freshet::tools {

inline constexpr std::size_t kDefaultDaemonMemory = std::size_t{512} << 20;

struct DaemonOptions {
  std::size_t memory_bytes = kDefaultDaemonMemory;
  std::optional<Endpoint> http;
  std::vector<std::string> http_hosts;
  std::string download_dir;
  std::optional<Endpoint> hub_mirror;
};

struct PeerOptions {
  std::string state_dir;  // Empty for the default.
  session::NodeOptions node;
  BackendOptions backend;
  DaemonOptions daemon;
  hub::Options hub;
  bool json = false;
  int verbosity = 0;

  std::string config_file;        // Empty: wherever one is found.
  std::set<std::string> settled;  // The keys of the settings that have been given.
};

}  // namespace freshet::tools
