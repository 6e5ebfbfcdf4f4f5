#pragma once

#include <functional>

#include "daemon/storage/download/change_tracker.hpp"

namespace freshet::storage {

// Makes the names of a folder that is being fetched, in the table's order and only as data reaches them, so
// that a million files do not hold up the first packet. It tells the tracker of each change that it makes.
class DirectoryBuilder {
 public:
  using ModeRule = std::function<mode_t(const manifest::Entry&)>;
  using OnLost = std::function<void(const manifest::Entry&, std::uint64_t bytes_left)>;

  // The root exists. A file `is_borrowed` if it is a hard link to one of an older version. Its bytes and its
  // mode are then never changed.
  DirectoryBuilder(const Tree& tree, ChangeTracker& tracker, std::vector<bool>& is_borrowed)
      : tree_(tree),
        root_(tree.root()),
        table_(tree.table()),
        tracker_(tracker),
        is_borrowed_(is_borrowed),
        exists_(table_.size()) {
    exists_[0] = true;
  }

  // Takes over the names that are below the root, in their working modes, and removes what does not fit the
  // table. Files that are missing or cut short are reported.
  void adopt(const OnLost& on_lost);
  [[nodiscard]] std::uint64_t bytes_adopted() const { return bytes_adopted_; }  // Of the disk.

  // False if the file exists here already, no longer has that stamp, or cannot be linked.
  bool borrow(std::size_t index, const Tree& old, Stamp stamp);

  // Every entry that starts before this offset, in its working mode, but for hard links.
  void build_until(std::uint64_t offset);
  // These two once all is written, and in this order.
  void make_hard_links();
  void set_times();
  // Once all are built. Returns whether the two rules differ for any.
  bool change_modes(const ModeRule& from, const ModeRule& to);

  // Once all are built: compares each name with the table, and each file with its stamp. Returns the path of
  // something that is missing, or is not as it was made, if there is one.
  [[nodiscard]] std::optional<Path> find_misfit(const ModeRule& mode);

 private:
  bool adopt_name(const std::string& path, const struct stat& status, const OnLost& on_lost);
  void remove_hard_links() const;
  void make_folders_above(std::size_t index);
  void make(std::size_t index);
  void copy_for_hard_link(const manifest::Entry& link) const;
  [[nodiscard]] bool owns_mode(std::size_t index) const;
  bool set_mode(std::size_t entry, mode_t mode) const;
  [[nodiscard]] bool fits(const manifest::Entry& entry, const struct stat& status) const;
  [[nodiscard]] struct stat status_of(std::size_t entry) const;
  [[noreturn]] void throw_clash(const manifest::Entry& entry) const;

  const Tree& tree_;
  const File& root_;
  const manifest::FileTable& table_;
  ChangeTracker& tracker_;
  std::vector<bool>& is_borrowed_;
  std::vector<bool> exists_;
  std::size_t built_ = 0;
  std::optional<Error> failure_;  // A second try would meet the half-made name, and blame that.
  std::uint64_t bytes_adopted_ = 0;
};

// An entry's permissions while it is being fetched: its owner may do everything.
mode_t working_mode(const manifest::Entry& entry);
// Without the bit that a folder inherits.
mode_t own_mode(const struct stat& status);
// For a folder that exists and is fetched into: it lets in nobody whom either it or the share keeps out.
mode_t narrowed_mode(mode_t mode, const manifest::Entry& root);

}  // namespace freshet::storage
