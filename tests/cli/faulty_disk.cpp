// A library for LD_PRELOAD that logs each call that changes the disk, and fails those that a test asks for.
// Syncs are only logged: the tests work out from the log what a power cut would lose.
#include "tests/cli/faulty_disk.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace freshet::test {
namespace {

using Kind = DiskCall::Kind;

template <class Result = int, class... Arguments>
Result libc(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

std::string target_of(const std::string& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

std::string path_of(int descriptor) { return target_of("/proc/self/fd/" + std::to_string(descriptor)); }

std::string path_of(int folder, const std::string& name) {
  if (name.starts_with('/')) return name;
  return (folder == AT_FDCWD ? target_of("/proc/self/cwd") : path_of(folder)) + "/" + name;
}

std::uint64_t inode_at(const std::string& path) {
  struct stat status{};
  return libc("fstatat", AT_FDCWD, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_ino : 0;
}

class Disk {
 public:
  Disk() {
    const char* variable = secure_getenv(kFaultyDiskVariable);
    if (variable == nullptr) std::abort();
    const std::string folder = variable;
    root_ = target_of(folder + kDiskRootName);
    log_ = libc("open", (folder + kDiskLogName).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC, 0);
    const int faults = libc("open", (folder + kDiskFaultsName).c_str(), O_RDONLY | O_CLOEXEC, 0);
    if (log_ < 0 || read(faults, &faults_, sizeof faults_) != sizeof faults_) std::abort();
    libc("close", faults);
  }

  [[nodiscard]] const DiskFaults& faults() const { return faults_; }

  // The name under which this disk keeps `name`.
  [[nodiscard]] std::string stored(int folder, std::string name) const {
    if (!faults_.is_case_blind || !path_of(folder, name).starts_with(root_)) return name;
    for (std::size_t i = name.starts_with(root_) ? root_.size() : 0; i < name.size(); ++i)
      name[i] = static_cast<char>(std::tolower(static_cast<unsigned char>(name[i])));
    return name;
  }

  // One at a time, so that the log has the order in which they took effect.
  template <class Action>
  auto change(DiskCall call, const std::string& path, Action action, bool writes_data = false)
      -> decltype(action()) {
    if (!path.starts_with(root_)) return action();
    const std::scoped_lock lock(mutex_);
    call.is_in_partial = path.find(".part", root_.size()) != std::string::npos;
    path.copy(call.description.data(), call.description.size() - 1, root_.size());
    call.inode = inode_at(call.kind == Kind::kRename ? path.substr(0, path.rfind('/')) : path);
    if (const int error_number = next_fault(call); error_number != 0) {
      call.was_failed = true;
      log(call);
      errno = error_number;
      return -1;
    }
    const bool is_lost = writes_data && call.is_in_partial && partial_writes_++ == faults_.lost_write;
    const auto result = is_lost ? static_cast<decltype(action())>(call.size) : action();
    const int error_number = errno;
    if (call.kind == Kind::kCreate) call.inode = inode_at(path);
    if (result < 0) call.inode = 0;
    log(call);
    errno = error_number;
    return result;
  }

 private:
  int next_fault(const DiskCall& call) {
    const std::uint64_t number = calls_++;
    if (number == faults_.killed_before_call) raise(SIGKILL);
    if (number >= faults_.first_failing_call && number <= faults_.last_failing_call)
      return faults_.error_number;
    if (call.kind == Kind::kClose && closes_++ == faults_.failing_close) return ENOSPC;
    if (call.is_in_partial) partial_bytes_ += call.size;
    return call.is_in_partial && call.size > 0 && partial_bytes_ > faults_.room_in_partial_bytes ? ENOSPC : 0;
  }

  void log(const DiskCall& call) const {
    if (write(log_, &call, sizeof call) != sizeof call) std::abort();
  }

  std::string root_;
  DiskFaults faults_;
  int log_ = -1;
  std::mutex mutex_;
  std::uint64_t calls_ = 0;
  std::uint64_t partial_bytes_ = 0;
  std::uint64_t partial_writes_ = 0;
  std::uint64_t closes_ = 0;
};

// Never destroyed, since the program's own destructors still use the disk.
Disk& disk() {
  static Disk& instance = *new Disk;
  return instance;
}

template <class Action>
int change_name(Kind kind, int folder, const char* name, Action action) {
  const std::string stored = disk().stored(folder, name);
  return disk().change({kind}, path_of(folder, stored), [&] { return action(stored.c_str()); });
}

int open_file(int folder, const char* name, int flags, va_list rest) {
  const mode_t mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  const auto action = [&](const char* stored) { return libc("openat", folder, stored, flags, mode); };
  const std::string stored = disk().stored(folder, name);
  const bool is_new = (flags & O_CREAT) != 0 && inode_at(path_of(folder, stored)) == 0;
  return is_new ? change_name(Kind::kCreate, folder, name, action) : action(stored.c_str());
}

int pretend_to_sync(Kind kind, int descriptor) {
  const int result = disk().change({kind}, path_of(descriptor), [] { return 0; });
  if (result == 0) usleep(1000 * disk().faults().sync_milliseconds);
  return result;
}

}  // namespace

// Defines libc's `name` and `name64`, without meeting their declarations, which differ between versions.
#define REPLACE(Result, name, parameters)                                      \
  Result faulty_##name parameters asm(#name);                                  \
  [[gnu::alias(#name)]] Result faulty_large_##name parameters asm(#name "64"); \
  Result faulty_##name parameters

REPLACE(int, openat, (int folder, const char* name, int flags, ...)) {
  va_list rest;
  va_start(rest, flags);
  const int result = open_file(folder, name, flags, rest);
  va_end(rest);
  return result;
}

REPLACE(int, open, (const char* name, int flags, ...)) {
  va_list rest;
  va_start(rest, flags);
  const int result = open_file(AT_FDCWD, name, flags, rest);
  va_end(rest);
  return result;
}

REPLACE(int, mkdirat, (int folder, const char* name, mode_t mode)) {
  return change_name(Kind::kCreate, folder, name,
                     [&](const char* stored) { return libc("mkdirat", folder, stored, mode); });
}

REPLACE(int, mkdir, (const char* name, mode_t mode)) { return faulty_mkdirat(AT_FDCWD, name, mode); }

REPLACE(int, symlinkat, (const char* target, int folder, const char* name)) {
  return change_name(Kind::kCreate, folder, name,
                     [&](const char* stored) { return libc("symlinkat", target, folder, stored); });
}

REPLACE(int, symlink, (const char* target, const char* name)) {
  return faulty_symlinkat(target, AT_FDCWD, name);
}

REPLACE(int, linkat, (int old_folder, const char* old_name, int folder, const char* name, int flags)) {
  if (disk().faults().has_no_hard_links) {
    errno = EPERM;
    return -1;
  }
  return change_name(Kind::kCreate, folder, name, [&](const char* stored) {
    return libc("linkat", old_folder, old_name, folder, stored, flags);
  });
}

REPLACE(ssize_t, pwritev, (int descriptor, const iovec* pieces, int count, off_t offset)) {
  DiskCall call{.kind = Kind::kWrite, .offset = static_cast<std::uint64_t>(offset)};
  bool has_data = false;
  for (int i = 0; i < count; ++i) {
    const std::string_view bytes(static_cast<const char*>(pieces[i].iov_base), pieces[i].iov_len);
    call.size += bytes.size();
    has_data |= bytes.find_first_not_of('\0') != std::string_view::npos;
  }
  return disk().change(
      call, path_of(descriptor), [&] { return libc<ssize_t>("pwritev", descriptor, pieces, count, offset); },
      has_data);
}

REPLACE(ssize_t, pwrite, (int descriptor, void* bytes, std::size_t size, off_t offset)) {
  const iovec piece{bytes, size};
  return faulty_pwritev(descriptor, &piece, 1, offset);
}

REPLACE(int, ftruncate, (int descriptor, off_t size)) {
  return disk().change({Kind::kResize}, path_of(descriptor),
                       [&] { return libc("ftruncate", descriptor, size); });
}

REPLACE(int, fchmod, (int descriptor, mode_t mode)) {
  return disk().change({Kind::kSetMode}, path_of(descriptor),
                       [&] { return libc("fchmod", descriptor, mode); });
}

REPLACE(int, fchmodat, (int folder, const char* name, mode_t mode, int flags)) {
  return change_name(Kind::kSetMode, folder, name,
                     [&](const char* stored) { return libc("fchmodat", folder, stored, mode, flags); });
}

REPLACE(int, utimensat, (int folder, const char* name, const timespec* times, int flags)) {
  return change_name(Kind::kSetMode, folder, name,
                     [&](const char* stored) { return libc("utimensat", folder, stored, times, flags); });
}

REPLACE(int, renameat2,
        (int old_folder, const char* old_name, int folder, const char* name, unsigned flags)) {
  const std::string old = disk().stored(old_folder, old_name);
  return change_name(Kind::kRename, folder, name, [&](const char* stored) {
    return libc("renameat2", old_folder, old.c_str(), folder, stored, flags);
  });
}

REPLACE(int, renameat, (int old_folder, const char* old_name, int folder, const char* name)) {
  return faulty_renameat2(old_folder, old_name, folder, name, 0);
}

REPLACE(int, rename, (const char* old_name, const char* name)) {
  return faulty_renameat2(AT_FDCWD, old_name, AT_FDCWD, name, 0);
}

REPLACE(int, unlinkat, (int folder, const char* name, int flags)) {
  return change_name(Kind::kRemove, folder, name,
                     [&](const char* stored) { return libc("unlinkat", folder, stored, flags); });
}

REPLACE(int, unlink, (const char* name)) { return faulty_unlinkat(AT_FDCWD, name, 0); }

REPLACE(int, fsync, (int descriptor)) { return pretend_to_sync(Kind::kSyncFile, descriptor); }
REPLACE(int, fdatasync, (int descriptor)) { return pretend_to_sync(Kind::kSyncFile, descriptor); }
REPLACE(int, syncfs, (int descriptor)) {
  return disk().faults().is_remote ? 0 : pretend_to_sync(Kind::kSyncDisk, descriptor);
}

// The descriptor is gone even when this fails.
REPLACE(int, close, (int descriptor)) {
  const bool was_written = (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY;
  const std::string path = was_written ? path_of(descriptor) : "";
  const int result = libc("close", descriptor);
  if (path.find(".part") == std::string::npos) return result;
  return disk().change({Kind::kClose}, path, [result] { return result; });
}

REPLACE(int, flock, (int descriptor, int operation)) {
  const std::string path = path_of(descriptor);
  if (disk().faults().is_remote && std::filesystem::is_directory(path)) return 0;
  if (!disk().faults().has_no_locks_in_partials || path.find(".part") == std::string::npos)
    return libc("flock", descriptor, operation);
  errno = ENOLCK;
  return -1;
}

REPLACE(int, fstatfs, (int descriptor, struct statfs* status)) {
  const int result = libc("fstatfs", descriptor, status);
  if (disk().faults().is_remote) status->f_type = FUSE_SUPER_MAGIC;
  return result;
}

REPLACE(int, fstatat, (int folder, const char* name, struct stat* status, int flags)) {
  return libc("fstatat", folder, disk().stored(folder, name).c_str(), status, flags);
}

REPLACE(int, fstatvfs, (int descriptor, struct statvfs* status)) {
  const int result = libc("fstatvfs", descriptor, status);
  if (result == 0) {
    status->f_bfree = status->f_bavail =
        std::min<std::uint64_t>(status->f_bavail, disk().faults().reported_free_bytes / status->f_frsize);
  }
  return result;
}

// openat2 has no function of its own. A case-blind disk lacks it, so that names come through openat.
REPLACE(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
  if (number != SYS_openat2 || !disk().faults().is_case_blind)
    return libc<long>("syscall", number, a, b, c, d, e, f);
  errno = ENOSYS;
  return -1;
}

}  // namespace freshet::test
