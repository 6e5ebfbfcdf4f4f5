#pragma once

#include "daemon/manifest/publish.hpp"
#include "tools/common/peer.hpp"

namespace freshet::tools {

inline constexpr double kDefaultTimeoutSeconds = 30;  // Without progress; 0 is never.

using FilterRules = std::vector<manifest::FilterRule>;

// How a path becomes a share.
struct SourceOptions {
  manifest::PublishOptions publish;
  std::optional<manifest::Generators> generators;  // Empty: whichever is faster on this machine.
  bool follow_links = false;
  bool no_times = false;
  bool multicasts = false;
};

struct SeedOptions {
  std::optional<std::size_t> losses_to_survive;
  PeerOptions peer;
  std::string path;
  SourceOptions source;
  FilterRules filter;
};

struct FetchOptions {
  PeerOptions peer;
  std::string link;
  std::string output;  // Empty: the name in the link.
  std::string reuse;
  std::string on_complete;
  FilterRules filter;
  bool updates = false;
  bool overwrites_device = false;
  bool fills_hub_cache = false;
  bool keep_seeding = false;
  double timeout_seconds = kDefaultTimeoutSeconds;
};

struct ExamineOptions {
  PeerOptions peer;
  std::string link;
  std::string path;  // These two for verify.
  FilterRules filter;
  double timeout_seconds = kDefaultTimeoutSeconds;
};

struct PartialsOptions {
  PeerOptions peer;
  bool deletes = false;
  double least_idle_seconds = 0;
};

// These throw Error.
void seed(const SeedOptions& options);
void fetch(const FetchOptions& options);
void show_partials(const PartialsOptions& options);
void run_daemon(PeerOptions options, const std::string& version);
void inspect(const ExamineOptions& options);
void verify(const ExamineOptions& options);

}  // namespace freshet::tools
