#pragma once

#include "core/hash/batch_check.hpp"
#include "daemon/base/address.hpp"
#include "daemon/swarm/config.hpp"

namespace freshet::session {

struct NodeOptions {
  std::optional<Endpoint> listen;
  std::optional<HostPort> advertise;  // Where others reach it, if that is not where it listens.
  std::vector<NodeId> allowed;        // Empty: whoever has the link.
  std::string zone;                   // Empty: its subnet.
  bool discovery = true;
  std::vector<std::string> interfaces;  // For discovery and for links. Empty: all.

  unsigned threads = 0;  // For payloads, and as many again for coding and checks. Zero: one for each core.

  // These hold for every share.
  std::vector<HostPort> peers;
  swarm::Coding coding = swarm::Coding::kAdaptive;
  VerifyMode verify = VerifyMode::kBatch;

  // These hold for all shares together.
  std::optional<double> up_limit;  // These two in bytes a second.
  std::optional<double> down_limit;
  std::optional<std::size_t> memory_bytes;  // For packets. Empty: each share has all that it can use.
};

}  // namespace freshet::session
