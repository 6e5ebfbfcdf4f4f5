// The commands that talk to a daemon. They throw Error.
#pragma once

#include "daemon/manifest/publish.hpp"
#include "tools/freshet/client.hpp"
#include "tools/freshet/commands.hpp"

namespace freshet::tools {

struct ControlOptions {
  PeerOptions peer;   // Only its state folder and --json count.
  std::string share;  // Empty for all, where the command allows that.
  std::string node;   // For unban.
  bool delete_content = false;
  bool replaces_secret = false;
  std::optional<std::size_t> receivers_wanted;
  double wait_seconds = 0;  // For those; 0 is for ever.
};

struct AddOptions {
  std::string source;   // A path or a link.
  std::string channel;  // For publish.
  std::string output;
  std::string reuse;
  std::optional<std::string> on_complete;
  bool wait = false;
  double timeout_seconds = kDefaultTimeoutSeconds;
  FilterRules filter;
  bool updates = false;
  bool fills_hub_cache = false;
  std::string sha256;
  SourceOptions shape;
  bool shapes_share = false;  // One of the flags for a path was given.
};

void add_share(const ControlOptions& control, const AddOptions& options);
void set_filter(const FilterRules& rules, google::protobuf::RepeatedPtrField<proto::FilterRule>& field);
void publish(const ControlOptions& control, const AddOptions& options);
void roll_back(const ControlOptions& options);
void show_list(const ControlOptions& options);
void show_status(const ControlOptions& options);
void print_status(const ControlOptions& options, const proto::Status& status);
void wait_for_receivers(const ControlOptions& options);
void show_peers(const ControlOptions& options);
void show_link(const ControlOptions& options);
void print_link(const ControlOptions& options, Client& client, const proto::ShareName& name);
void pause_share(const ControlOptions& options);
void resume_share(const ControlOptions& options);
void remove_share(const ControlOptions& options);
void unban(const ControlOptions& options);

}  // namespace freshet::tools
