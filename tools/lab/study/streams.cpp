#include "tools/lab/study/streams.hpp"

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

Path unused_name_beside(const Path& target) {
  return folder_of(target) / concat(".freshet-", to_hex(secure_random<8>()), ".tmp");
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
  if (exists && !S_ISREG(existing.st_mode)) return {name, O_WRONLY | O_NOCTTY};
  // A symlink is written through, and a private file stays so.
  std::error_code error;
  target_ = exists ? std::filesystem::canonical(name, error) : Path(name);
  if (error || !target_.has_filename()) throw_file_error("create", name, error ? error.value() : ENOENT);
  if (exists) mode &= existing.st_mode;
  int descriptor = ::open(folder_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
    draft_ = unused_name_beside(target_);
    descriptor = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  }
  if (descriptor < 0) throw_file_error("create", name, errno);
  return {descriptor, name};
}

void OutputStream::write(ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.descriptor(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_file_error("write", file_.path(), errno);
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
}

void OutputStream::commit(IfExists if_exists) {
  if (target_.empty()) return;
  file_.sync();
  if (draft_.empty()) {
    draft_ = unused_name_beside(target_);
    const std::string unnamed = concat("/proc/self/fd/", file_.descriptor());
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      throw_file_error("create", target_, errno);
  }
  if (!rename_durably(draft_, target_, if_exists))
    throw Error(concat(target_.native(), " exists already; remove it, or choose another path"));
  draft_.clear();
}

}  // namespace freshet::lab
