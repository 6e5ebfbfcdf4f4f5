#include "daemon/store/skeleton.hpp"

#include <cerrno>
#include <ranges>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/text.hpp"
#include "daemon/store/walk.hpp"

namespace freshet::store {
namespace {

using share::EntryKind;

constexpr std::uint64_t kStatBlockBytes = 512;

std::string_view parent_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace

mode_t working_mode(const share::Entry& entry) {
  return entry.mode | (entry.kind == EntryKind::kFolder ? S_IRWXU : S_IRUSR | S_IWUSR);
}

bool fits(const share::Entry& entry, const struct stat& status) {
  if (entry.kind == EntryKind::kFolder) return S_ISDIR(status.st_mode);
  return entry.kind == EntryKind::kFile && S_ISREG(status.st_mode) &&
         static_cast<std::uint64_t>(status.st_size) == entry.size;
}

void Skeleton::adopt() {
  bytes_adopted_ = root_.status().st_blocks * kStatBlockBytes;
  walk(root_, [this](const std::string& path, const struct stat& status) {
    const std::optional<std::size_t> entry = share::find_entry(table_, path);
    if (!entry || !fits(table_[*entry], status)) {
      remove_tree(root_, path);
      return false;
    }
    const mode_t mode = working_mode(table_[*entry]);
    if ((status.st_mode & share::kPermissionBits) != mode) set_permissions(root_, path, mode);
    exists_[*entry] = true;
    bytes_adopted_ += status.st_blocks * kStatBlockBytes;
    return true;
  });
}

void Skeleton::build_until(std::uint64_t offset) {
  for (; built_ < table_.size() && table_[built_].offset < offset; ++built_) {
    if (failure_) throw Error(failure_->what());
    try {
      if (!exists_[built_]) make(table_[built_]);
    } catch (const Error& error) {
      failure_ = error;
      throw;
    }
    exists_[built_] = true;
  }
}

// Backwards, so that a folder is closed only after what it holds.
void Skeleton::finish() {
  build_until(std::numeric_limits<std::uint64_t>::max());
  for (const share::Entry& entry : table_ | std::views::drop(1) | std::views::reverse) {
    if (entry.kind != EntryKind::kSymlink && entry.mode != working_mode(entry)) {
      set_permissions(root_, entry.path, entry.mode);
    }
  }
}

// Each name is new, and its parent is a folder that was made here, so nothing is reached through a symlink.
void Skeleton::make(const share::Entry& entry) const {
  const auto check = [&](int result) {
    const int cause = errno;
    if (result < 0 && cause == EEXIST) throw_clash(entry);
    if (result < 0) throw_file_error("create", root_.path_of(entry.path), cause);
    return result;
  };
  const int root = root_.descriptor();
  const char* path = entry.path.c_str();
  if (entry.kind == EntryKind::kSymlink) {
    check(symlinkat(entry.link_target.c_str(), root, path));
  } else if (entry.kind == EntryKind::kFolder) {
    check(mkdirat(root, path, S_IRWXU));
    set_permissions(root_, entry.path, working_mode(entry));
  } else {
    const int descriptor =
        check(openat(root, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    const File file(descriptor, root_.path_of(entry.path));
    set_permissions(file, working_mode(entry));
    if (entry.size > 0) file.resize(entry.size);
  }
}

// Each disk has its own idea of which names are equal, so the other one is found by its inode.
void Skeleton::throw_clash(const share::Entry& entry) const {
  const auto inode_of = [this](const std::string& path) {
    struct stat status{};
    return fstatat(root_.descriptor(), path.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_ino : 0;
  };
  const ino_t taken = inode_of(entry.path);
  for (std::size_t i = 1; i < table_.size(); ++i) {
    const std::string& other = table_[i].path;
    if (!exists_[i] || parent_of(other) != parent_of(entry.path)) continue;
    if (strcasecmp(other.c_str(), entry.path.c_str()) == 0 || inode_of(other) == taken) {
      throw Error(concat("the disk of ", root_.path().native(), " takes ", other, " and ", entry.path,
                         " for one name; fetch to a disk that tells them apart"));
    }
  }
  throw_file_error("create", root_.path_of(entry.path), EEXIST);
}

}  // namespace freshet::store
