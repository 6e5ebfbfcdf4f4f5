#include "daemon/storage/block_device.hpp"

#include <cerrno>
#include <fstream>
#include <iterator>

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "daemon/base/log.hpp"
#include "daemon/storage/file_system.hpp"

namespace freshet::storage {
namespace {

// In a device's `stat`, counted from 0. See Documentation/block/stat.rst in Linux.
constexpr std::size_t kSectorsWrittenField = 6;
constexpr std::size_t kSectorsDiscardedField = 13;

template <class Value>
Value ask_device(const File& device, unsigned long request) {
  Value value{};
  if (ioctl(device.descriptor(), request, &value) != 0) throw_file_error("examine", device.path(), errno);
  return value;
}

// A partition's lies within its disk's.
Path sysfs_folder(dev_t device) {
  return real_path(fmt::format("/sys/dev/block/{}:{}", major(device), minor(device)));
}

// Empty if the file has no such word.
std::string word_of_file(const Path& path, std::size_t index) {
  std::ifstream file(path);
  const std::vector<std::string> words(std::istream_iterator<std::string>(file), {});
  return index < words.size() ? words[index] : "";
}

// Of two sysfs folders. Also through layers such as LVM, RAID and dm-crypt.
bool has_sectors_on(const Path& upper, const Path& device) {
  if (is_within(upper, device) || is_within(device, upper)) return true;
  std::error_code none;
  for (const Path& disk : {upper, upper.parent_path()}) {
    for (const auto& lower : std::filesystem::directory_iterator(disk / "slaves", none)) {
      if (has_sectors_on(real_path(lower.path()), device)) return true;
    }
  }
  return false;
}

std::vector<Mount> mounts_on(const File& device) {
  const Path folder = sysfs_folder(device.status().st_rdev);
  std::vector<Mount> mounts = mount_table();
  std::erase_if(mounts, [&](const Mount& mount) {
    struct stat status{};
    if (!mount.source.starts_with("/dev/")) return true;
    if (stat(mount.source.c_str(), &status) == 0)
      return !S_ISBLK(status.st_mode) || !has_sectors_on(sysfs_folder(status.st_rdev), folder);
    // There is no node called /dev/root.
    return stat(mount.point.c_str(), &status) != 0 || !has_sectors_on(sysfs_folder(status.st_dev), folder);
  });
  return mounts;
}

// Empty if it is in use: the kernel refuses O_EXCL while anything holds it, its disk or one of its
// partitions.
std::optional<File> try_claim(const File& device, int access) {
  const int opened = open(device.path().c_str(), access | O_EXCL | O_CLOEXEC);
  if (opened < 0 && errno == EBUSY) return std::nullopt;
  if (opened < 0) throw_file_error("open", device.path(), errno);
  File claimed(opened, device.path());
  if (!is_same_file(claimed.status(), device.status()))
    throw Error(fmt::format("{} was replaced just now; try again", device.path().native()));
  return claimed;
}

File open_device(const Path& path) {
  if (!is_block_device(path)) {
    throw Error(fmt::format("{} {}; name a disk or a partition with -o, or leave out --overwrite-device",
                            path.native(), is_present(path) ? "is not a block device" : "does not exist"));
  }
  return {path, O_RDONLY};
}

File claim_for_writing(const File& device) {
  const std::string& name = device.path().native();
  if (ask_device<int>(device, BLKROGET) != 0)
    throw Error(fmt::format("{} is read-only; make it writable, or name another device with -o", name));
  if (std::optional<File> claimed = try_claim(device, O_RDWR)) return std::move(*claimed);
  if (const std::vector<Mount> mounts = mounts_on(device); !mounts.empty()) {
    throw Error(fmt::format("{} is in use: {} is mounted at {}; unmount it, or name another device with -o",
                            name, mounts.front().source, mounts.front().point));
  }
  throw Error(fmt::format(
      "{} is in use, such as for swap, LVM, RAID or another fetch; stop that, or name another device with -o",
      name));
}

}  // namespace

bool is_block_device(const File& file) { return S_ISBLK(file.status().st_mode); }

bool is_block_device(const Path& path) {
  std::error_code absent;
  return std::filesystem::is_block_file(path, absent);
}

void require_no_device_node(const File& folder, const std::string& name) {
  const std::optional<struct stat> found = status_within(folder, name);
  if (!found || (!S_ISBLK(found->st_mode) && !S_ISCHR(found->st_mode))) return;
  throw Error(fmt::format("{} is a device, and is never replaced; name another path with -o",
                          folder.path_of(name).native()));
}

std::uint64_t device_size(const File& device) { return ask_device<std::uint64_t>(device, BLKGETSIZE64); }

std::string device_change_counters(dev_t device) {
  const Path folder = sysfs_folder(device);
  return fmt::format("{} {} {} {}", word_of_file(folder / "size", 0), word_of_file(folder / "diskseq", 0),
                     word_of_file(folder / "stat", kSectorsWrittenField),
                     word_of_file(folder / "stat", kSectorsDiscardedField));
}

void drop_device_cache(const File& device) {
  // A read-only device has nothing to sync, and may say so.
  if (fsync(device.descriptor()) != 0 && ask_device<int>(device, BLKROGET) == 0)
    throw_file_error("sync", device.path(), errno);
  if (const int cause = posix_fadvise(device.descriptor(), 0, 0, POSIX_FADV_DONTNEED); cause != 0)
    throw_file_error("read", device.path(), cause);
}

std::vector<std::string> check_source_device(const File& device) {
  const std::string& name = device.path().native();
  if (device_size(device) == 0)
    throw Error(fmt::format("{} has no medium, or a size of 0; name another device", name));
  const std::vector<Mount> mounts = mounts_on(device);
  if (const auto live = std::ranges::find_if(mounts, &Mount::is_writable); live != mounts.end()) {
    throw Error(
        fmt::format("{} is mounted read-write at {}, so an image of {} would be inconsistent; unmount it, "
                    "mount it read-only, or seed a snapshot",
                    live->source, live->point, name));
  }
  if (!mounts.empty() || try_claim(device, O_RDONLY)) return {};
  return {fmt::format("{} is in use; if anything writes to it, its image may be inconsistent", name)};
}

ClaimedDevice::ClaimedDevice(const Path& path)
    : reader_(open_device(path)),
      writer_(claim_for_writing(reader_)),
      page_bytes_(std::max(getpagesize(), ask_device<int>(reader_, BLKSSZGET))) {}

// Unlike a discard, this guarantees zeros. A thin volume stays thin.
bool ClaimedDevice::try_unmap(std::uint64_t offset, std::uint64_t size) const {
  return fallocate(writer_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                   static_cast<off_t>(offset), static_cast<off_t>(size)) == 0;
}

void ClaimedDevice::zero_out(std::uint64_t offset, std::uint64_t size) const {
  std::array range{offset, size};
  if (ioctl(writer_.descriptor(), BLKZEROOUT, range.data()) != 0)
    throw_file_error("write", writer_.path(), errno);
}

void ClaimedDevice::release() {
  // EINVAL means a partition, or a disk that cannot have any.
  if (ioctl(writer_.descriptor(), BLKRRPART) != 0 && errno != EINVAL) {
    const std::string cause = std::generic_category().message(errno);
    log::warn("the kernel has not read the new partition table of {0}: {1}; run `blockdev --rereadpt {0}`",
              writer_.path().native(), cause);
  }
  writer_.close();
}

}  // namespace freshet::storage
