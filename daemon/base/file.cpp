#include "daemon/base/file.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"

namespace freshet {
namespace {

constexpr std::chrono::nanoseconds kSecond = std::chrono::seconds(1);

const char* remedy_for(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
    case EISDIR:
    case ENAMETOOLONG:
      return "check the path";
    case EACCES:
    case EPERM:
    case EROFS:
      return "change its permissions or choose another path";
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return "free some space or choose another disk";
    case EMFILE:
    case ENFILE:
      return "raise the limit on open files";
    default:
      return "check the disk and try again";
  }
}

// Repeats a read until `size` bytes are done or the file ends.
template <class Call>
std::size_t read_fully(std::size_t size, const Path& path, Call call) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = call(done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_file_error("read", path, errno);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

// A team's folder hands its group down through this bit.
mode_t inherited_bits(const struct stat& status) {
  return S_ISDIR(status.st_mode) ? status.st_mode & S_ISGID : 0;
}

bool check_chmod(int result, const Path& path) {
  if (result != 0 && errno != EPERM && errno != EOPNOTSUPP)
    throw_file_error("set the permissions of", path, errno);
  return result == 0;
}

}  // namespace

void throw_file_error(std::string_view action, const Path& path, int error_number) {
  throw FileError(fmt::format("cannot {} {}: {}; {}", action, path.native(),
                              std::generic_category().message(error_number), remedy_for(error_number)),
                  error_number);
}

bool FileError::means_gone() const {
  constexpr std::array kCauses{ENOENT, ENOTDIR, EISDIR, ELOOP, ENXIO, ESTALE};
  return std::ranges::count(kCauses, error_number_) > 0;
}

File::File(Path path, int open_flags, mode_t mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), open_flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) throw_file_error((open_flags & O_CREAT) != 0 ? "create" : "open", path_, errno);
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) throw_file_error("write", path_, errno);
}

File File::duplicate() const {
  const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) throw_file_error("open", path_, errno);
  return {copy, path_};
}

void File::redirect_to(const File& other) const {
  if (dup3(other.descriptor_, descriptor_, O_CLOEXEC) < 0) throw_file_error("open", path_, errno);
}

File File::scratch(const Path& folder) {
  File file(unused_name_in(folder), O_RDWR | O_CREAT | O_EXCL, 0600);
  unlink(file.path().c_str());
  return file;
}

std::optional<File> File::try_open_within(const std::string& relative, int open_flags) const {
  const char* name = relative.empty() ? "." : relative.c_str();
  // openat2 refuses flags that mean nothing beside O_PATH.
  const int flags = open_flags | O_CLOEXEC | O_NOFOLLOW | ((open_flags & O_PATH) != 0 ? 0 : O_NOCTTY);
  open_how how{.flags = static_cast<std::uint64_t>(flags), .resolve = RESOLVE_NO_SYMLINKS};
  auto opened = static_cast<int>(syscall(SYS_openat2, descriptor_, name, &how, sizeof how));
  // Before Linux 5.6, and in some containers, only the last name can be held to that.
  if (opened < 0 && (errno == ENOSYS || errno == EPERM)) opened = openat(descriptor_, name, flags);
  if (opened < 0) return std::nullopt;
  return File(opened, path_of(relative));
}

File File::open_within(const std::string& relative, int open_flags, Path shown_as) const {
  std::optional<File> file = try_open_within(relative, open_flags);
  if (!file) throw_file_error("open", shown_as, errno);
  file->path_ = std::move(shown_as);
  return std::move(*file);
}

struct stat File::status() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw_file_error("examine", path_, errno);
  return status;
}

std::size_t File::read_at(std::uint64_t offset, MutableBytes out) const {
  return read_fully(out.size(), path_, [&](std::size_t done) {
    return pread(descriptor_, &out[done], out.size() - done, static_cast<off_t>(offset + done));
  });
}

void File::write_at(std::uint64_t offset, ByteView bytes) const {
  if (!bytes.empty()) write_at(offset, std::span<const ByteView>(&bytes, 1));
}

void File::write_at(std::uint64_t offset, std::span<const ByteView> pieces) const {
  std::vector<iovec> vectors(pieces.size());
  for (std::size_t i = 0; i < pieces.size(); ++i)
    vectors[i] = {const_cast<std::uint8_t*>(pieces[i].data()), pieces[i].size()};
  for (std::span<iovec> rest = vectors; !rest.empty();) {
    const int count = static_cast<int>(std::min<std::size_t>(rest.size(), IOV_MAX));
    const ssize_t result = pwritev(descriptor_, rest.data(), count, static_cast<off_t>(offset));
    if (result < 0 && errno == EINTR) continue;
    if (result <= 0) throw_file_error("write", path_, result < 0 ? errno : ENOSPC);
    auto written = static_cast<std::size_t>(result);
    offset += written;
    for (; !rest.empty() && written >= rest.front().iov_len; rest = rest.subspan(1))
      written -= rest.front().iov_len;
    if (written > 0)
      rest.front() = {static_cast<char*>(rest.front().iov_base) + written, rest.front().iov_len - written};
  }
}

void File::resize(std::uint64_t size) const {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw_file_error("write", path_, errno);
}

bool File::is_hole(std::uint64_t offset, std::size_t size) const {
  const off_t data = lseek(descriptor_, static_cast<off_t>(offset), SEEK_DATA);
  if (data < 0 && errno != ENXIO) return false;
  return static_cast<std::uint64_t>(data < 0 ? status().st_size : data) >= offset + size;
}

void File::sync_data() const {
  if (fdatasync(descriptor_) != 0) throw_file_error("sync", path_, errno);
}

void File::sync_file_system() const {
  if (syncfs(descriptor_) != 0) throw_file_error("sync", path_, errno);
}

void File::sync() const {
  if (fsync(descriptor_) != 0) throw_file_error("sync", path_, errno);
}

Bytes File::read_rest() const {
  constexpr std::size_t kStep = std::size_t{1} << 16;
  Bytes bytes;
  bytes.reserve(static_cast<std::size_t>(status().st_size) + kStep);
  for (std::size_t count = kStep; count == kStep;) {
    const std::size_t start = bytes.size();
    bytes.resize(start + kStep);
    count = read_fully(kStep, path_, [&](std::size_t done) {
      return read(descriptor_, &bytes[start + done], kStep - done);
    });
    bytes.resize(start + count);
  }
  return bytes;
}

Path unused_name_in(const Path& folder) {
  return folder / fmt::format(".freshet-{}.tmp", to_hex(secure_random<8>()));
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

Path real_path(const Path& path) {
  std::error_code error;
  const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) return path;
  return real.has_filename() ? real : real.parent_path();
}

bool is_within(const Path& path, const Path& folder) {
  return std::mismatch(path.begin(), path.end(), folder.begin(), folder.end()).second == folder.end();
}

bool is_present(const Path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

bool set_permissions(const File& folder, const std::string& relative, mode_t mode) {
  const Path path = folder.path_of(relative);
  struct stat status{};
  fstatat(folder.descriptor(), relative.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  return check_chmod(fchmodat(folder.descriptor(), relative.c_str(), mode | inherited_bits(status), 0), path);
}

bool set_permissions(const File& file, mode_t mode) {
  return check_chmod(fchmod(file.descriptor(), mode | inherited_bits(file.status())), file.path());
}

void set_modified_time(const File& folder, const std::string& relative, std::int64_t unix_ns) {
  const std::chrono::nanoseconds time(unix_ns);
  const std::chrono::nanoseconds fraction = (time % kSecond + kSecond) % kSecond;
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {std::chrono::floor<std::chrono::seconds>(time).count(), fraction.count()}}};
  if ((relative.empty()
           ? futimens(folder.descriptor(), times.data())
           : utimensat(folder.descriptor(), relative.c_str(), times.data(), AT_SYMLINK_NOFOLLOW)) == 0)
    return;
  const int cause = errno;
  if (std::ranges::count(std::array{EPERM, EACCES, EINVAL, ENOSYS, EOPNOTSUPP}, cause) == 0)
    throw_file_error("set the time of", folder.path_of(relative), cause);
}

std::int64_t modified_ns(const struct stat& status) {
  constexpr std::int64_t kMaxSeconds = std::chrono::nanoseconds::max() / kSecond - 1;
  return std::clamp<std::int64_t>(status.st_mtim.tv_sec, -kMaxSeconds, kMaxSeconds) * kSecond.count() +
         status.st_mtim.tv_nsec;
}

std::optional<struct stat> status_within(const File& folder, const std::string& relative) {
  struct stat status{};
  if (fstatat(folder.descriptor(), relative.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) != 0)
    return std::nullopt;
  return status;
}

int rename_without_replacing(int from_folder, const Path& from, const Path& to) {
  if (renameat2(from_folder, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS) return -1;
  // Network file systems lack that flag. A hard link refuses a name that is taken just as well.
  if (linkat(from_folder, from.c_str(), AT_FDCWD, to.c_str(), 0) == 0)
    return unlinkat(from_folder, from.c_str(), 0);
  // A folder cannot be linked, but it replaces nothing except an empty folder.
  if (is_present(to)) {
    errno = EEXIST;
    return -1;
  }
  return renameat(from_folder, from.c_str(), AT_FDCWD, to.c_str());
}

std::optional<Bytes> read_file_if_present(const Path& path) {
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  return File(path, O_RDONLY).read_rest();
}

bool rename_durably(const Path& from, const Path& to, IfExists if_exists) {
  const bool keep = if_exists == IfExists::kKeep;
  if ((keep ? rename_without_replacing(AT_FDCWD, from, to) : rename(from.c_str(), to.c_str())) != 0) {
    if (keep && errno == EEXIST) return false;
    throw_file_error("create", to, errno);
  }
  File(folder_of(to), O_RDONLY | O_DIRECTORY).sync();
  return true;
}

void write_private_file(const Path& path, ByteView bytes, IfExists if_exists) {
  File partial(unused_name_in(folder_of(path)), O_WRONLY | O_CREAT | O_EXCL, 0600);
  try {
    partial.write_at(0, bytes);
    partial.sync();
    partial.close();
    if (!rename_durably(partial.path(), path, if_exists)) unlink(partial.path().c_str());
  } catch (...) {
    unlink(partial.path().c_str());
    throw;
  }
}

}  // namespace freshet
