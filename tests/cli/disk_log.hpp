// What a process did to the faulty disk, and how much of that a power cut would undo.
#pragma once

#include <map>

#include "core/util/random.hpp"
#include "daemon/base/file.hpp"
#include "tests/cli/faulty_disk.hpp"

namespace freshet::test {

class DiskLog {
 public:
  explicit DiskLog(const Path& file);

  [[nodiscard]] const std::vector<DiskCall>& calls() const { return calls_; }
  [[nodiscard]] std::string describe(std::uint64_t call) const;

  // Those of `target` and all below it that may not be on the disk yet, and its parent if the name may not
  // be.
  [[nodiscard]] std::vector<Path> unsynced(const Path& target) const;

  // Scrambles every unsynced range under `root`, and removes some of the files that were never synced.
  // Returns how many files suffered.
  std::size_t cut_power(const Path& root, Rng& rng) const;

 private:
  struct Range {
    std::uint64_t offset;
    std::uint64_t size;
  };
  struct Changes {
    bool is_new = false;
    bool has_new_name = false;
    std::vector<Range> writes;
  };
  using ChangesByInode = std::map<std::uint64_t, Changes>;

  void replay(const DiskCall& call);
  void replay_sync(const DiskCall& call);

  std::vector<DiskCall> calls_;
  ChangesByInode pending_;
  // Linux drops the pages that a sync failed to write, and lets the next sync succeed without them.
  std::map<std::uint64_t, std::vector<Range>> dropped_;
};

}  // namespace freshet::test
