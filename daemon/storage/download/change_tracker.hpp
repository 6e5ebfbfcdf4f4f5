#pragma once

#include <set>
#include <utility>

#include "daemon/storage/scan/fingerprint.hpp"

namespace freshet::storage {

// Notices which files of a partial download somebody else has changed: each is stamped after every change of
// ours, and compared before the next. Not thread-safe.
class ChangeTracker {
 public:
  // It is off on a disk that is not local, where times move by themselves and asking for them is slow.
  ChangeTracker(std::size_t entries, bool is_on) : stamps_(entries), is_on_(is_on) {}

  [[nodiscard]] bool is_on() const { return is_on_; }
  [[nodiscard]] Stamp stamp(std::size_t entry) const { return stamps_[entry]; }

  void record(std::size_t entry, const struct stat& status) { stamps_[entry] = stamp_of(status); }

  // A file that was never recorded has changed.
  void compare(std::size_t entry, const struct stat& status) {
    const Stamp stamp = stamp_of(status);
    if (std::exchange(stamps_[entry], stamp) != stamp && is_on_ && S_ISREG(status.st_mode))
      note_change(entry);
  }

  void note_change(std::size_t entry) { changed_.insert(entry); }
  std::set<std::size_t> take_changed() { return std::exchange(changed_, {}); }

 private:
  std::vector<Stamp> stamps_;
  std::set<std::size_t> changed_;
  bool is_on_;
};

}  // namespace freshet::storage
