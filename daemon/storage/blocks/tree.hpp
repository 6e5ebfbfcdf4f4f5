#pragma once

#include <deque>
#include <mutex>

#include "core/util/adaptive_mutex.hpp"
#include "daemon/manifest/extents.hpp"
#include "daemon/storage/scan/symlinks.hpp"

namespace freshet::storage {

// Reads a file or block device, or the files below a folder, as the stream that a table lays out.
// Thread-safe.
class Tree {
 public:
  using FileRef = std::shared_ptr<const File>;

  // A symlink may stand in for a file or folder of the table, if `follow` allows that.
  Tree(File root, std::shared_ptr<const manifest::FileTable> table, Follow follow = Follow::kCacheBlobs)
      : root_(std::make_shared<const File>(std::move(root))),
        table_(std::move(table)),
        symlinks_(root_->path(), follow) {}

  [[nodiscard]] const File& root() const { return *root_; }
  [[nodiscard]] const manifest::FileTable& table() const { return *table_; }
  [[nodiscard]] const std::shared_ptr<const manifest::FileTable>& shared_table() const { return table_; }
  [[nodiscard]] const SymlinkPolicy& symlinks() const { return symlinks_; }
  [[nodiscard]] Path path_of(std::size_t entry) const { return root_->path_of(table()[entry].path); }

  // These two are empty for what is gone or closed to us.
  [[nodiscard]] std::optional<struct stat> status(std::size_t entry) const;
  [[nodiscard]] FileRef open(std::size_t entry) const;

  // Returns the entries that are gone, too short or closed to us. What they lack reads as zeros.
  [[nodiscard]] std::vector<std::size_t> read(std::uint64_t offset, MutableBytes out) const;
  // For an entry that a read lacked: throws Error if it is there, but we may not read it.
  void throw_if_closed(std::size_t entry) const;
  [[nodiscard]] bool is_hole(std::uint64_t offset, std::size_t size) const;

  // A deleted file takes up its space for as long as it is open.
  void close_deleted_files() const;
  // NFS and FUSE keep a deleted file under a hidden name while it is open, and its folder cannot be removed.
  void close_files() const;

 private:
  struct Kept {
    std::size_t entry;
    FileRef file;
  };

  [[nodiscard]] std::optional<File> try_open(const std::string& path) const;  // Sets errno if empty.
  [[nodiscard]] FileRef open_and_keep(const manifest::Extent& extent) const;

  FileRef root_;
  std::shared_ptr<const manifest::FileTable> table_;
  SymlinkPolicy symlinks_;
  mutable AdaptiveMutex mutex_;
  mutable std::deque<Kept> kept_;  // The oldest first.
};

}  // namespace freshet::storage
