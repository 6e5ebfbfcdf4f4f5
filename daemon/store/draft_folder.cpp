#include "daemon/store/draft_folder.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"
#include "daemon/store/walk.hpp"

namespace freshet::store {
namespace {

File open_and_lock(const Path& target) {
  struct stat named{};
  if (lstat(target.c_str(), &named) != 0 && errno != ENOENT) throw_file_error("create", target, errno);
  const Path path = DraftFolder::path_for(target);
  const bool is_new = mkdirat(AT_FDCWD, path.c_str(), S_IRWXU) == 0;
  if (!is_new && errno != EEXIST) throw_file_error("create", target, errno);

  const auto busy = [&] {
    return Error(concat("another process is fetching to ", target.native(),
                        "; wait for it, or name another path with -o"));
  };
  const auto in_the_way = [&] {
    return Error(concat(path.native(), " is in the way; remove it, or name another path with -o"));
  };
  if (lstat(path.c_str(), &named) != 0) throw busy();
  if (!S_ISDIR(named.st_mode)) throw in_the_way();
  File folder(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) throw busy();
  // Its last holder may have removed it between the open and the lock.
  const struct stat opened = folder.status();
  if (lstat(path.c_str(), &named) != 0 || named.st_ino != opened.st_ino) throw busy();
  // A disk that maps owners gives the parent the same one.
  if (!is_new && opened.st_uid != geteuid() &&
      opened.st_uid != File(folder_of(target), O_PATH).status().st_uid) {
    throw in_the_way();
  }
  return folder;
}

}  // namespace

DraftFolder::DraftFolder(Path target) : target_(std::move(target)), folder_(open_and_lock(target_)) {}

DraftFolder::~DraftFolder() { remove_if_empty(); }

Path DraftFolder::path_for(const Path& target) {
  const std::string tag = to_hex(sha256(bytes_of(target.filename().native()))).substr(0, 16);
  return folder_of(target) / concat(".freshet-", tag, ".part");
}

std::optional<std::string> DraftFolder::content() const {
  std::optional<std::string> found;
  walk(folder_, [&](const std::string& name, const struct stat& /*status*/) {
    if (name != kDepositsName) found = name;
    return false;
  });
  return found;
}

void DraftFolder::remove_deposits() const {
  if (has_deposits()) remove_tree(folder_, kDepositsName);
}

void DraftFolder::sync_names() const {
  folder_.sync();
  sync_parent();
}

// A drop box may be written but not opened.
void DraftFolder::sync_parent() const {
  const Path parent = folder_of(target_);
  if (access(parent.c_str(), R_OK) == 0) {
    File(parent, O_RDONLY | O_DIRECTORY).sync();
  } else {
    folder_.sync_file_system();
  }
}

void DraftFolder::clear() const {
  walk(folder_, [this](const std::string& name, const struct stat& /*status*/) {
    remove_tree(folder_, name);
    return false;
  });
}

// Only once: the name may be another process's by now.
void DraftFolder::remove_if_empty() { is_removed_ = is_removed_ || rmdir(folder_.path().c_str()) == 0; }

}  // namespace freshet::store
