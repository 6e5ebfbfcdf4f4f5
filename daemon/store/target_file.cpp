#include "daemon/store/target_file.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"

namespace freshet::store {
namespace {

// Writing back as we go leaves the final sync little to do.
constexpr std::uint64_t kWritebackBytes = std::uint64_t{8} << 20;

void refuse_unusable(const Path& target) {
  struct stat status{};
  if (lstat(target.c_str(), &status) == 0) {
    throw Error(concat(target.native(), " already exists; remove it, or name another path with -o"));
  }
  if (errno != ENOENT) throw_file_error("create", target, errno);
  if (access(folder_of(target).c_str(), W_OK | X_OK) != 0) throw_file_error("create", target, errno);
  if (!target.has_filename()) throw_file_error("create", target, EISDIR);
}

// The name follows from the target's, so two fetches of one target meet at the lock, and a draft that a
// killed fetch left behind is taken over.
File open_draft(const Path& target) {
  refuse_unusable(target);
  const std::string tag = to_hex(sha256(bytes_of(target.filename().native()))).substr(0, 16);
  const Path path = folder_of(target) / concat(".freshet-", tag, ".part");
  const bool left_behind = access(path.c_str(), F_OK) == 0;
  File draft(path, O_RDWR | O_NOFOLLOW | (left_behind ? 0 : O_CREAT | O_EXCL), 0600);
  if (flock(draft.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(concat("another process is fetching to ", target.native(),
                       "; wait for it, or name another path with -o"));
  }
  // Another fetch may have renamed this very file into place between the open and the lock.
  const struct stat opened = draft.status();
  struct stat named{};
  const bool still_named = lstat(draft.path().c_str(), &named) == 0 && named.st_ino == opened.st_ino;
  const bool foreign = left_behind && opened.st_uid != geteuid();
  if (!still_named || !S_ISREG(opened.st_mode) || opened.st_nlink != 1 || foreign) {
    throw Error(concat(draft.path().native(), " is in the way; remove it, or name another path with -o"));
  }
  return draft;
}

}  // namespace

TargetFile::TargetFile(Path target) : target_(std::move(target)), draft_(open_draft(target_)) {}

TargetFile::~TargetFile() {
  if (!finished_) unlink(draft_.path().c_str());
}

void TargetFile::prepare(const share::FileTable& table) {
  const share::Entry& root = table.front();
  if (root.kind != share::EntryKind::kFile) {
    throw Error("the share is a folder, and this version fetches single files; upgrade Freshet");
  }
  mode_ = root.mode;
  // Emptied first: zero blocks are never written, so they must be holes.
  for (const std::uint64_t size : {std::uint64_t{0}, root.size}) {
    if (ftruncate(draft_.descriptor(), static_cast<off_t>(size)) != 0)
      throw_file_error("write", target_, errno);
  }
}

void TargetFile::write(std::uint64_t offset, std::span<const ByteView> pieces) {
  std::size_t size = 0;
  for (const ByteView piece : pieces) size += piece.size();
  {
    // The kernel takes one writer at a time too, but lets the others spin.
    const std::scoped_lock lock(writing_);
    if (closed_to_writes_) return;
    draft_.write_at(offset, pieces);
  }
  const std::uint64_t before = bytes_written_.fetch_add(size);
  if (before / kWritebackBytes != (before + size) / kWritebackBytes) {
    sync_file_range(draft_.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);  // A hint; the sync reports errors.
  }
}

void TargetFile::commit() {
  {
    const std::scoped_lock lock(writing_);
    closed_to_writes_ = true;
  }
  // Some file systems have no permission bits; the content still counts.
  if (fchmod(draft_.descriptor(), mode_) != 0 && errno != EPERM && errno != EOPNOTSUPP) {
    throw_file_error("set the permissions of", target_, errno);
  }
  draft_.sync();
  finished_ = true;
  if (!rename_durably(draft_.path(), target_, IfExists::kKeep)) {
    throw Error(concat(target_.native(),
                       " appeared during the fetch and was left alone; the fetched file is ",
                       draft_.path().native()));
  }
}

}  // namespace freshet::store
