// What can be relied on where a file lies.
#pragma once

#include "daemon/storage/blocks/tree.hpp"

namespace freshet::storage {

// How a file is best given room ahead of its writes.
enum class Allocation {
  kNone,
  kWholeFile,  // That is quick there, and the disk does not copy on write.
  kHugePages,  // The file lives in memory.
};

// A kind of file system that is not known here has none of these.
struct FileSystemTraits {
  bool is_local = false;  // Only this kernel changes it, and each write or chmod moves the change time.
  bool has_reliable_syncfs = false;
  bool times_mapped_writes = false;  // The first write through a mapping to a clean page moves that time too.
  Allocation allocation = Allocation::kNone;
};

FileSystemTraits traits_of(const File& file);

// All that the table lists: with one call where that is reliable, and otherwise file by file.
void sync_tree(const Tree& tree);

// A folder that many file systems keep at their top, for root alone.
inline constexpr std::string_view kLostAndFound = "lost+found";

struct Mount {
  std::string point;
  std::string source;   // A device, or a server's path.
  std::string root_id;  // The inode and birth time of the folder at that point, where the disk keeps one.
  bool is_writable = false;
};

// Without the root IDs.
std::vector<Mount> mount_table();

// The mount that holds this path, which need not exist.
Mount mount_of(const Path& path);
// By its source, or else by its root: devices change their names, and a sandbox adds mounts of its own.
bool is_mounted(const Mount& mount);
bool is_mount_point(const Path& folder);

}  // namespace freshet::storage
