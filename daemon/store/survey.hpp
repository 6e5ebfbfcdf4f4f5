// What a file or folder holds, going by its names and their status alone.
#pragma once

#include <chrono>

#include "daemon/base/file.hpp"
#include "daemon/share/file_table.hpp"

namespace freshet::store {

// A status change time, on the clock of the file's own disk.
using ChangeTime = std::chrono::nanoseconds;

inline ChangeTime change_time(const struct stat& status) {
  return std::chrono::seconds(status.st_ctim.tv_sec) + ChangeTime(status.st_ctim.tv_nsec);
}

// What is never part of a share: special files, and the folder `secrets`.
class Exclusions {
 public:
  explicit Exclusions(const Path& secrets) : has_secrets_(stat(secrets.c_str(), &secrets_) == 0) {}

  [[nodiscard]] const char* reason(const struct stat& status) const;  // Null if it may be shared.

 private:
  struct stat secrets_{};
  bool has_secrets_;
};

struct Survey {
  share::FileTable table;  // Not yet laid out.
  Digest fingerprint{};    // Changes whenever the content may have.
  ChangeTime last_change{};
  std::vector<std::string> skipped;  // A line for each thing that cannot be shared.
};

// Throws Error past the limits of a share.
Survey survey(const File& root, const Path& secrets = {});

// The same as a survey's, in no memory.
Digest fingerprint(const File& root, const Path& secrets);

}  // namespace freshet::store
