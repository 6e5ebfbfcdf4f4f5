#pragma once

#include <stop_token>

#include "daemon/storage/state/state_folder.hpp"

namespace freshet::storage {

// Where a channel's follower keeps its releases: in a hidden folder beside the target, which is a symlink to
// one of them. Failures are Errors that name the path.
class ReleaseFolder {
 public:
  explicit ReleaseFolder(Path target);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path path_of(const Digest& content_id) const;

  [[nodiscard]] bool leads_to(const Digest& content_id) const;
  // Those that were switched to at some time, and are still here.
  [[nodiscard]] std::vector<Digest> releases(const StateFolder& state) const;

  // The target must be absent, an empty folder, which is removed, or a symlink that was made here.
  void claim() const;
  // In one rename, which is synced.
  void switch_to(const Digest& content_id) const;
  // Whatever is left of them stays.
  void remove_link() const;

  // A release is deleted in two steps, so that the same content can come again meanwhile. The first is quick,
  // and false if it must wait for the second of an earlier time.
  [[nodiscard]] bool retire(const Digest& content_id, const StateFolder& state) const;
  // Only files that prove to be the release's are deleted. Throws Error when stopped.
  void erase_retired(const Digest& content_id, const manifest::FileFilter& filter, const StateFolder& state,
                     const std::stop_token& stop) const;

 private:
  [[nodiscard]] bool is_linked() const;
  [[nodiscard]] Path retired_path_of(const Digest& content_id) const;

  Path target_;
  Path path_;
};

}  // namespace freshet::storage
