// What the tests and the preloaded library of faulty_disk.cpp say to each other.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

namespace freshet::test {

// Names a folder that holds the three below.
inline constexpr const char* kFaultyDiskVariable = "FRESHET_FAULTY_DISK";
inline constexpr const char* kDiskRootName = "/root";      // A symlink; calls outside it are left alone.
inline constexpr const char* kDiskFaultsName = "/faults";  // The bytes of a DiskFaults.
inline constexpr const char* kDiskLogName = "/log";        // The bytes of a DiskCall for each call.

inline constexpr std::uint64_t kUnreached = std::numeric_limits<std::uint64_t>::max();

// Calls that change the disk are numbered from 0. tests/lan/test_rollout.py packs this too.
struct DiskFaults {
  std::uint64_t first_failing_call = kUnreached;
  std::uint64_t last_failing_call = kUnreached;
  int error_number = 0;
  std::uint64_t killed_before_call = kUnreached;
  std::uint64_t room_in_partial_bytes = kUnreached;  // Writes past it fail with ENOSPC.
  std::uint64_t reported_free_bytes = kUnreached;
  unsigned sync_milliseconds = 0;  // What other threads write meanwhile is not synced.
  bool is_case_blind = false;
  // It calls itself FUSE, syncfs does nothing, and a lock on a folder keeps nobody out.
  bool is_remote = false;
  bool has_no_locks_in_partials = false;
  bool has_no_hard_links = false;
  std::uint64_t failing_close = kUnreached;  // Of those of written files in a partial download, from 0.
  std::uint64_t lost_write =
      kUnreached;  // Of those to a partial download that are not all zeros, from 0. It reports success.
};

struct DiskCall {
  enum class Kind { kCreate, kWrite, kResize, kSetMode, kRename, kRemove, kSyncFile, kSyncDisk, kClose };

  Kind kind = Kind::kCreate;
  bool was_failed = false;
  bool is_in_partial = false;
  std::uint64_t inode = 0;  // For a rename, of the new parent. 0 for a file without a name.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::array<char, 80> description{};
};

}  // namespace freshet::test
