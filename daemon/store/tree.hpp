#pragma once

#include <deque>
#include <mutex>

#include "daemon/base/file.hpp"
#include "daemon/share/extents.hpp"

namespace freshet::store {

// A file, or the files below a folder, seen as the stream that a table lays out. Thread-safe.
class Tree {
 public:
  Tree(File root, std::shared_ptr<const share::FileTable> table)
      : root_(std::make_shared<const File>(std::move(root))), table_(std::move(table)) {}

  [[nodiscard]] const File& root() const { return *root_; }
  [[nodiscard]] const share::FileTable& table() const { return *table_; }
  [[nodiscard]] Path path_of(std::size_t entry) const { return root_->path_of(table()[entry].path); }

  // Returns the entries that are gone, too short or closed to us. What they lack reads as zeros.
  [[nodiscard]] std::vector<std::size_t> read(std::uint64_t offset, MutableBytes out) const;
  // For an entry that a read lacked: throws Error if it is there, but we may not read it.
  void throw_if_closed(std::size_t entry) const;
  [[nodiscard]] bool is_hole(std::uint64_t offset, std::size_t size) const;

  // The pieces go end to end, into files that exist. Throws ManifestFault for padding that is not zero.
  void write(std::uint64_t offset, std::span<const ByteView> pieces);

 private:
  using FileRef = std::shared_ptr<const File>;

  struct Kept {
    std::size_t entry;
    int access;
    FileRef file;
  };

  [[nodiscard]] FileRef find_kept(std::size_t entry, int access) const;
  FileRef keep(const share::Extent& extent, int access, File file) const;
  [[nodiscard]] FileRef open_to_read(const share::Extent& extent) const;  // Null when it is gone.
  FileRef open_to_write(const share::Extent& extent);

  FileRef root_;
  std::shared_ptr<const share::FileTable> table_;
  mutable std::mutex mutex_;
  mutable std::deque<Kept> kept_;  // The oldest first.
};

}  // namespace freshet::store
