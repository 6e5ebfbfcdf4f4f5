#pragma once

#include <span>

#include "daemon/base/json_line.hpp"

namespace freshet::lab {

enum class Role { kSeed, kFetcher, kPolluter };

// What one peer of a swarm reported, and what was seen of it from outside.
struct PeerResult {
  Role role;
  std::string name;
  std::vector<std::string> nodes;  // Its first ID, and any that it took later.
  std::string backend;
  JsonLine figures;                 // Its `complete` event, or else its last `progress`.
  std::vector<std::string> banned;  // Node IDs.
  std::optional<JsonLine> pollution;
  std::uint64_t peak_memory_bytes = 0;
  std::string sha256;
  std::string failure;
};

void print_results(std::span<const PeerResult> peers, bool json);

// One line. Throws Error if a peer failed, a copy differs, an honest peer was banned or pollution got past.
std::string judge_results(std::span<const PeerResult> peers);

}  // namespace freshet::lab
