#pragma once

#include "daemon/store/tree.hpp"

namespace freshet::store {

// Makes the names of a folder that is being fetched, in the table's order and only as data reaches them, so
// that a million files do not hold up the first packet. Until it is finished, their owner may use them all.
class Skeleton {
 public:
  // The root exists.
  explicit Skeleton(const Tree& tree) : root_(tree.root()), table_(tree.table()), exists_(table_.size()) {
    exists_[0] = true;
  }

  // Takes over what an earlier fetch made, and removes whatever does not fit the table.
  void adopt();
  [[nodiscard]] bool exists(std::size_t entry) const { return exists_[entry]; }
  [[nodiscard]] std::uint64_t bytes_adopted() const { return bytes_adopted_; }  // Of the disk.

  // Every entry that starts before this offset.
  void build_until(std::uint64_t offset);
  // The rest, and then every permission but the root's.
  void finish();

 private:
  void make(const share::Entry& entry) const;
  [[noreturn]] void throw_clash(const share::Entry& entry) const;

  const File& root_;
  const share::FileTable& table_;
  std::vector<bool> exists_;
  std::size_t built_ = 0;
  std::optional<Error> failure_;  // A second try would meet the half-made name, and blame that.
  std::uint64_t bytes_adopted_ = 0;
};

// An entry's permissions while it is being fetched.
mode_t working_mode(const share::Entry& entry);

// Whether what an earlier fetch left can stay. A symlink never does: after a power cut it may be empty.
bool fits(const share::Entry& entry, const struct stat& status);

}  // namespace freshet::store
