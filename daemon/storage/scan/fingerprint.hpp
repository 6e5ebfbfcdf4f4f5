// Tells from their status alone that files have not changed since they were read.
#pragma once

#include <chrono>

#include "daemon/storage/blocks/tree.hpp"

namespace freshet::storage {

// A status change time, on the clock of the file's own disk.
using ChangeTime = std::chrono::nanoseconds;

inline ChangeTime change_time(const struct stat& status) {
  return std::chrono::seconds(status.st_ctim.tv_sec) + ChangeTime(status.st_ctim.tv_nsec);
}

// 64 bits of a digest of one name's status. A folder's is constant: its times move for names that are not the
// share's too. No stamp is 0.
using Stamp = std::uint64_t;
Stamp stamp_of(const struct stat& status);
// Without the change time, which moves when another hard link of the file is made or deleted. 0 for no
// status.
Stamp stamp_but_for_links(std::optional<struct stat> status);

struct Fingerprint {
  // In any order.
  void add(const manifest::Entry& entry, Stamp stamp);
  void add(const manifest::Entry& entry, const struct stat& status);
  void remove_folder(const manifest::Entry& entry);

  Digest digest{};
  ChangeTime last_change{};
};

// Of the names that the tree's table lists. Others beside them do not count.
Fingerprint fingerprint(const Tree& tree);

// Content that was found right.
struct Verified {
  // What may be recorded, so that a later run need not read the content. Zeros match no fingerprint.
  [[nodiscard]] Digest for_later_runs() const { return is_reliable ? fingerprint : Digest{}; }

  Digest fingerprint{};
  bool is_reliable = false;  // No later write can leave the fingerprint as it is.
  ino_t root_inode = 0;      // Set by whatever serves it.
};

// To be called after a fingerprint is taken, and before the content is read. Makes sure that any write from
// now on moves a change time, and returns false where that cannot be had.
bool make_changes_visible(const Tree& tree, ChangeTime last_change);

}  // namespace freshet::storage
