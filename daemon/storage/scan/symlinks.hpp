#pragma once

#include "daemon/base/file.hpp"

namespace freshet::storage {

// Which symlinks below a folder stand for what they lead to. The others are shared as links, since following
// one that somebody else has made could leak a file.
enum class Follow {
  kNone,
  kCacheBlobs,  // Those of a Hugging Face cache that lead out of the folder, to that cache's own blobs.
  kAll,         // All that lead to something, and not round in a circle.
};

class SymlinkPolicy {
 public:
  SymlinkPolicy(const Path& root, Follow follow)
      : root_(follow == Follow::kNone ? root : real_path(root)), follow_(follow) {}

  [[nodiscard]] Follow follow() const { return follow_; }

  // Where this path below the root leads, with no symlink left in it. Empty if it is not to be followed.
  [[nodiscard]] std::optional<Path> destination(const std::string& path) const;

 private:
  [[nodiscard]] bool leads_to_cache_blob(const Path& link, const Path& destination) const;
  [[nodiscard]] bool is_circular(const std::string& path, const Path& destination) const;

  Path root_;
  Follow follow_;
};

}  // namespace freshet::storage
