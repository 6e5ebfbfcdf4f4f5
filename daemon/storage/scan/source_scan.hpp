// What a file or folder holds, going by its names and their status alone.
#pragma once

#include "daemon/manifest/file_filter.hpp"
#include "daemon/storage/scan/fingerprint.hpp"

namespace freshet::storage {

// What below this root is never part of a share.
class Exclusions {
 public:
  Exclusions(const File& root, const Path& secrets);

  // Null if it may be shared.
  [[nodiscard]] const char* reason(const std::string& path, const struct stat& status) const;
  [[nodiscard]] bool is_secret(const Path& real) const {
    return has_secrets_ && is_within(real, secrets_path_);
  }

 private:
  const File& root_;
  Path secrets_path_;
  struct stat secrets_{};
  bool has_secrets_;
};

struct ScanRules {
  Follow follow = Follow::kCacheBlobs;
  manifest::FileFilter filter;
  bool is_content_only = false;  // Times are left out, and hard links become separate files.
};

struct SourceScan {
  manifest::FileTable table;  // Not yet laid out.
  Fingerprint fingerprint;
  std::vector<std::string> skipped;  // A line for each of the first few things that cannot be shared.
};

// The folder `secrets` is left out. Throws Error past the limits of a share.
SourceScan scan_source(const File& root, const Path& secrets = {}, const ScanRules& rules = {});

// That of a scan, in no memory unless there is a filter.
Digest scan_fingerprint(const File& root, const Path& secrets, const ScanRules& rules);

}  // namespace freshet::storage
