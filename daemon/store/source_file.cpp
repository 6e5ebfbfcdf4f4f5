#include "daemon/store/source_file.hpp"

#include <fcntl.h>

#include "daemon/base/text.hpp"

namespace freshet::store {

// Without O_NONBLOCK, opening a FIFO would hang before it could be refused.
SourceFile::SourceFile(const Path& path) : file_(path, O_RDONLY | O_NONBLOCK) {
  const mode_t mode = file_.status().st_mode;
  if (S_ISDIR(mode)) {
    throw Error(
        concat(path.native(), " is a folder, and this version seeds single files; pack it with tar first"));
  }
  if (!S_ISREG(mode))
    throw Error(concat(path.native(), " is not a regular file; save its content to one first"));
}

share::FileTable SourceFile::file_table() const {
  const struct stat status = file_.status();
  return {
      {.mode = status.st_mode & share::kPermissionBits, .size = static_cast<std::uint64_t>(status.st_size)}};
}

// The change time is there because, unlike the modification time, it cannot be set back.
Bytes SourceFile::fingerprint() const {
  const struct stat status = file_.status();
  const std::string text =
      concat(status.st_ino, " ", status.st_size, " ", status.st_mtim.tv_sec, ".", status.st_mtim.tv_nsec, " ",
             status.st_ctim.tv_sec, ".", status.st_ctim.tv_nsec);
  return {text.begin(), text.end()};
}

void SourceFile::write(std::uint64_t /*offset*/, std::span<const ByteView> /*pieces*/) {
  require(false, "a source is never written");
}

}  // namespace freshet::store
