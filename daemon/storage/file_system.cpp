#include "daemon/storage/file_system.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <memory>

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/base/text.hpp"
#include "daemon/storage/block_device.hpp"

namespace freshet::storage {
namespace {

constexpr std::uint32_t kZfsMagic = 0x2fc12fc1;

constexpr std::array<std::uint32_t, 4> kTimingMappedWrites{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,
                                                           BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC};
constexpr std::array<std::uint32_t, 4> kOtherLocal{TMPFS_MAGIC, RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC,
                                                   kZfsMagic};

bool is_kernel_at_least(const char* version) {
  utsname kernel{};
  return uname(&kernel) == 0 && strverscmp(kernel.release, version) >= 0;
}

Allocation allocation_on(std::uint32_t type) {
  if (type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC) return Allocation::kWholeFile;
  return type == TMPFS_MAGIC ? Allocation::kHugePages : Allocation::kNone;
}

std::string folder_id(const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0 || status.stx_btime.tv_sec == 0)
    return "";
  return fmt::format("{} {}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

}  // namespace

FileSystemTraits traits_of(const File& file) {
  if (is_block_device(file)) return {};  // The file system of its node says nothing about it.
  struct statfs disk{};
  if (fstatfs(file.descriptor(), &disk) != 0) return {};
  const auto type = static_cast<std::uint32_t>(disk.f_type);
  const bool times_mapped_writes = std::ranges::count(kTimingMappedWrites, type) > 0;
  const bool is_local = times_mapped_writes || std::ranges::count(kOtherLocal, type) > 0;
  // syncfs reports write errors since Linux 5.8, and through an overlay since 5.12.
  return {is_local, is_local && is_kernel_at_least(type == OVERLAYFS_SUPER_MAGIC ? "5.12" : "5.8"),
          times_mapped_writes, allocation_on(type)};
}

void sync_tree(const Tree& tree) {
  const bool is_folder = tree.table().front().kind == manifest::EntryKind::kFolder;
  if (is_folder) tree.root().sync_file_system();
  if (is_folder && traits_of(tree.root()).has_reliable_syncfs) return;
  for (std::size_t i = 0; i < tree.table().size(); ++i) {
    const manifest::EntryKind kind = manifest::resolve_hard_link(tree.table(), tree.table()[i]).kind;
    const Tree::FileRef file = kind == manifest::EntryKind::kFile ? tree.open(i) : nullptr;
    // A read-only file system has nothing to sync, and may say so.
    if (file && fsync(file->descriptor()) != 0 && errno != EINVAL && errno != EROFS)
      throw_file_error("sync", file->path(), errno);
  }
}

std::vector<Mount> mount_table() {
  std::vector<Mount> mounts;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  std::string line(std::size_t{4} * PATH_MAX, '\0');
  for (mntent entry{};
       table && getmntent_r(table.get(), &entry, line.data(), static_cast<int>(line.size()));) {
    // An automounter's own entry is there whether or not the disk is.
    if (std::string_view(entry.mnt_type) == "autofs") continue;
    mounts.push_back({entry.mnt_dir, entry.mnt_fsname, "", hasmntopt(&entry, MNTOPT_RW) != nullptr});
  }
  return mounts;
}

Mount mount_of(const Path& path) {
  const Path real = real_path(path);
  Mount found{"/"};
  // A later mount hides an earlier one, at its own point and below it.
  for (Mount& mount : mount_table()) {
    if (mount.point != "/" && is_within(real, mount.point)) found = std::move(mount);
  }
  found.root_id = folder_id(found.point);
  return found;
}

bool is_mounted(const Mount& mount) {
  if (mount.point == "/") return true;
  std::ignore = is_present(Path(mount.point) / ".");  // Wakes an automounter.
  if (!mount.root_id.empty() && folder_id(mount.point) == mount.root_id) return true;
  return std::ranges::any_of(mount_table(), [&](const Mount& other) {
    return other.point == mount.point && other.source == mount.source;
  });
}

bool is_mount_point(const Path& folder) { return mount_of(folder).point == real_path(folder); }

}  // namespace freshet::storage
