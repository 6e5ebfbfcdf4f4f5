// What a file or folder holds, going by its names and their status alone.
#pragma once

#include "daemon/store/fingerprint.hpp"

namespace freshet::store {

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

struct Survey {
  share::FileTable table;  // Not yet laid out.
  Fingerprint fingerprint;
  std::vector<std::string> skipped;  // A line for each of the first few things that cannot be shared.
};

// The folder `secrets` is left out. Throws Error past the limits of a share.
Survey survey(const File& root, const Path& secrets = {}, Follow follow = Follow::kCacheBlobs);

// That of a survey, in no memory.
Digest survey_fingerprint(const File& root, const Path& secrets, Follow follow);

}  // namespace freshet::store
