#include "tools/research/common/streams.hpp"

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

// Such as /dev/stdout under `>> log`, which a rename would replace.
std::optional<int> inherited_output(const struct stat& named) {
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat open{};
    if (fstat(descriptor, &open) == 0 && open.st_dev == named.st_dev && open.st_ino == named.st_ino)
      return descriptor;
  }
  return std::nullopt;
}

// A private key in PEM, or a key of the homomorphic scheme, whose kinds below 3 are keys.
bool holds_key(const Path& path) {
  if (access(path.c_str(), R_OK) != 0) return false;
  std::array<std::uint8_t, 64> start{};
  const std::string_view text = text_of(start).substr(0, File(path, O_RDONLY).read_at(0, start));
  return (text.starts_with("-----BEGIN ") && text.find("PRIVATE KEY-----") != std::string_view::npos) ||
         (text.starts_with("FRSHGH") && start[8] < 3);
}

// A rename needs no leave from the file itself, so that is asked for here.
void require_replaceable(const Path& path) {
  if (holds_key(path))
    throw Error(
        fmt::format("{} is a key, and keys are never overwritten; choose another path", path.native()));
  if (access(path.c_str(), W_OK) != 0) throw_file_error("replace", path, errno);
}

// Where that is not allowed, the group's rights must not pass to another group.
void take_owner(const File& file, const struct stat& old) {
  if (fchown(file.descriptor(), old.st_uid, old.st_gid) == 0 ||
      fchown(file.descriptor(), -1, old.st_gid) == 0)
    return;
  set_permissions(file, file.status().st_mode & (S_IRWXU | S_IRWXO));
}

}  // namespace

InputStream::InputStream(const std::string& name)
    : file_(name == "-" ? File(dup(STDIN_FILENO), "standard input") : File(name, O_RDONLY | O_NOCTTY)) {}

std::size_t InputStream::read(MutableBytes out) {
  std::size_t done = 0;
  while (done < out.size()) {
    const ssize_t count = ::read(file_.descriptor(), &out[done], out.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_file_error("read", path(), errno);
    done += std::max<ssize_t>(count, 0);
  }
  return done;
}

OutputStream::OutputStream(const std::string& name, mode_t mode) : file_(open(name, mode)) {}

OutputStream::~OutputStream() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

File OutputStream::open(const std::string& name, mode_t mode) {
  if (name == "-") return {dup(STDOUT_FILENO), "standard output"};
  struct stat existing{};
  const bool exists = stat(name.c_str(), &existing) == 0;
  if (const auto inherited = exists ? inherited_output(existing) : std::nullopt)
    return {dup(*inherited), name};
  if (exists && !S_ISREG(existing.st_mode)) return {name, O_WRONLY | O_NOCTTY};
  if (exists) require_replaceable(name);
  // A symlink is written through, and a private file stays so.
  std::error_code error;
  target_ = is_present(name) ? std::filesystem::canonical(name, error) : Path(name);
  if (error || !target_.has_filename()) throw_file_error("create", name, error ? error.value() : ENOENT);
  if (exists) mode &= existing.st_mode;
  int descriptor = ::open(folder_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
    draft_ = unused_name_in(folder_of(target_));
    descriptor = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  }
  if (descriptor < 0) throw_file_error("create", name, errno);
  File file(descriptor, name);
  if (exists) take_owner(file, existing);
  return file;
}

void OutputStream::write(ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.descriptor(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_file_error("write", file_.path(), errno);
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
}

void OutputStream::commit(IfExists if_exists) {
  if (target_.empty()) return file_.close();
  file_.sync();
  if (draft_.empty()) {
    draft_ = unused_name_in(folder_of(target_));
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.descriptor());
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      throw_file_error("create", target_, errno);
  }
  file_.close();
  if (!rename_durably(draft_, target_, if_exists))
    throw Error(fmt::format("{} exists already; remove it, or choose another path", target_.native()));
  draft_.clear();
}

}  // namespace freshet::lab
