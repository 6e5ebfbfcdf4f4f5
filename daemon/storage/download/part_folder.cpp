#include "daemon/storage/download/part_folder.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/file_system.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

// A regular file, since NFS keeps a lock on a folder to one client.
constexpr const char* kLockName = "lock";

constexpr std::string_view kFolderPrefix = ".freshet-";
constexpr std::string_view kFolderSuffix = ".part";
constexpr std::size_t kFolderTagDigits = 16;

bool is_at(const File& file, const Path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.descriptor(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         named.st_ino == opened.st_ino && named.st_dev == opened.st_dev;
}

// NFS and FUSE keep a deleted file under a hidden name for as long as it is open.
bool is_lock_or_hidden(const std::string& name) { return name == kLockName || name.starts_with('.'); }

}  // namespace

PartFolder::PartFolder(Path target, Place place)
    : target_(std::move(target)),
      place_(place),
      folder_(make_folder()),
      parent_(folder_of(folder_.path()), O_PATH) {
  try {
    lock();
  } catch (const Error&) {
    rmdir(folder_.path().c_str());
    throw;
  }
}

PartFolder::~PartFolder() { release(); }

Path PartFolder::path_for(const Path& target, Place place) {
  const Path named = place == Place::kInside ? target / "." : target;
  const std::string tag = to_hex(sha256(bytes_of(named.filename().native()))).substr(0, kFolderTagDigits);
  return folder_of(named) / fmt::format("{}{}{}", kFolderPrefix, tag, kFolderSuffix);
}

bool PartFolder::is_part_folder_name(std::string_view name) {
  return name.size() == kFolderPrefix.size() + kFolderTagDigits + kFolderSuffix.size() &&
         name.starts_with(kFolderPrefix) && name.ends_with(kFolderSuffix);
}

std::optional<Path> PartFolder::find(const Path& target) {
  for (const Place place : {Place::kInside, Place::kBeside}) {
    if (Path path = path_for(target, place); is_present(path)) return path;
  }
  return std::nullopt;
}

bool PartFolder::is_locked_at(const Path& folder) {
  const int opened = open((folder / kLockName).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (opened < 0) return false;
  const File file(opened, folder);
  return flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

Error PartFolder::busy() const {
  return Error{fmt::format("another process is fetching to {}; wait for it, or name another path with -o",
                           target_.native())};
}

File PartFolder::make_folder() const {
  struct stat named{};
  if (lstat(target_.c_str(), &named) != 0 && errno != ENOENT) throw_file_error("create", target_, errno);
  const Path path = path_for(target_, place_);
  const bool is_new = mkdirat(AT_FDCWD, path.c_str(), S_IRWXU) == 0;
  if (!is_new && errno != EEXIST) throw_file_error(is_inside() ? "write in" : "create", target_, errno);

  const auto in_the_way = [&] {
    return Error(fmt::format("{} is in the way; remove it, or name another path with -o", path.native()));
  };
  if (lstat(path.c_str(), &named) != 0) throw busy();
  if (!S_ISDIR(named.st_mode)) throw in_the_way();
  File folder(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  // A disk that maps owners gives the parent the same one.
  const uid_t owner = folder.status().st_uid;
  if (!is_new && owner != geteuid() && owner != File(folder_of(path), O_PATH).status().st_uid)
    throw in_the_way();
  return folder;
}

void PartFolder::lock() {
  const int opened =
      openat(folder_.descriptor(), kLockName, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (opened < 0 && errno == ENOENT) throw busy();
  if (opened < 0) throw_file_error("create", target_, errno);
  File file(opened, folder_.path_of(kLockName));
  is_locked_ = flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0;
  // Its last holder may have removed it between the open and the lock.
  if ((!is_locked_ && errno == EWOULDBLOCK) || !is_at(file, file.path())) throw busy();
  lock_.emplace(std::move(file));
}

bool PartFolder::is_intact() const { return lock_ && is_at(*lock_, lock_->path()); }

void PartFolder::restore() {
  if (is_intact()) return;
  // Another folder under that name may be the bare mount point of a disk that has gone.
  if (!is_at(parent_, parent_.path())) {
    throw Error(fmt::format("{} was removed or unmounted during the fetch; restore it and fetch again",
                            parent_.path().native()));
  }
  lock_.reset();
  folder_.redirect_to(make_folder());
  lock();
}

std::optional<std::string> PartFolder::content() const {
  for (std::string& name : list_names(folder_)) {
    if (name != kDepositsName && !is_lock_or_hidden(name)) return name;
  }
  return std::nullopt;
}

void PartFolder::remove_deposits() const {
  if (has_deposits()) remove_tree(folder_, kDepositsName);
}

void PartFolder::sync_names() const {
  folder_.sync();
  sync_parent();
}

// A drop box may be written but not opened.
void PartFolder::sync_parent() const {
  if (access(parent_.path().c_str(), R_OK) == 0) {
    File(parent_.path(), O_RDONLY | O_DIRECTORY).sync();
  } else {
    folder_.sync_file_system();
  }
}

void PartFolder::clear() const {
  for (const std::string& name : list_names(folder_)) {
    if (!is_lock_or_hidden(name)) remove_tree(folder_, name);
  }
}

// Only while the names are ours: they may be another process's afterwards.
void PartFolder::release() {
  const bool is_ours = is_intact();
  if (is_ours) unlinkat(folder_.descriptor(), kLockName, 0);
  lock_.reset();
  // On NFS the partial download stays under a hidden name while it is open, so the destructor tries again.
  if (is_ours || is_left_over_) is_left_over_ = rmdir(folder_.path().c_str()) != 0;
}

void PartFolder::close() {
  release();
  folder_.close();
  parent_.close();
}

bool is_vacant(const Path& target) {
  if (!is_present(target)) return true;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(target, error)) {
    const std::string name = entry.path().filename();
    if (name != kLostAndFound && !PartFolder::is_part_folder_name(name)) return false;
  }
  return !error;
}

}  // namespace freshet::storage
