#pragma once

#include "tools/freshet/commands.hpp"

namespace freshet::tools {

// A link as the commands that take one share need it.
struct ResolvedLink {
  manifest::Link share;
  std::optional<manifest::ReleaseFacts> release;
};

// For a channel's link, this asks its swarm for the latest release. Throws Error at the timeout; 0 is never.
ResolvedLink resolve_link(const std::string& text, const PeerOptions& options, double timeout_seconds);

}  // namespace freshet::tools
