#pragma once

#include "daemon/share/publish.hpp"
#include "tools/common/peer.hpp"

namespace freshet::tools {

struct SeedOptions {
  PeerOptions peer;
  std::string path;
  share::PublishOptions publish;
  std::optional<share::Generators> generators;  // Empty: whichever is faster on this machine.
};

struct FetchOptions {
  PeerOptions peer;
  std::string link;
  std::string output;  // Empty: the name in the link.
  bool keep_seeding = false;
  double timeout_seconds = 30;  // Without progress; 0 is never.
};

// These throw Error.
void seed(const SeedOptions& options);
void fetch(const FetchOptions& options);

}  // namespace freshet::tools
