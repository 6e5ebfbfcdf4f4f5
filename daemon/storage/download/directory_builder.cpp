#include "daemon/storage/download/directory_builder.hpp"

#include <cerrno>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/text.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

using manifest::EntryKind;

constexpr std::uint64_t kStatBlockBytes = 512;

// As against a fault. The disk has no hard links, or not so many, or not of another user's file.
bool means_no_hard_links(int error_number) {
  return std::ranges::count(std::array{EPERM, EMLINK, EXDEV, ENOSYS, EOPNOTSUPP}, error_number) > 0;
}

}  // namespace

mode_t working_mode(const manifest::Entry& entry) {
  return entry.mode | (entry.kind == EntryKind::kFolder ? S_IRWXU : S_IRUSR | S_IWUSR);
}

mode_t own_mode(const struct stat& status) {
  return status.st_mode & ALLPERMS & ~(S_ISDIR(status.st_mode) ? S_ISGID : 0);
}

mode_t narrowed_mode(mode_t mode, const manifest::Entry& root) {
  const mode_t narrowed = mode & (root.mode | S_IRWXU | S_ISGID);
  // The sticky bit matters only where others may write.
  return narrowed |
         ((narrowed & (S_IWGRP | S_IWOTH)) != 0 ? (mode | root.mode) & S_ISVTX : mode & root.mode & S_ISVTX);
}

// But for a file's size.
bool DirectoryBuilder::fits(const manifest::Entry& entry, const struct stat& status) const {
  if (entry.kind == EntryKind::kFolder) return S_ISDIR(status.st_mode);
  if (entry.kind != EntryKind::kSymlink) return S_ISREG(status.st_mode);
  // After a power cut a symlink may be empty.
  std::string target(entry.link_target.size() + 1, '\0');
  const ssize_t length = readlinkat(root_.descriptor(), entry.path.c_str(), target.data(), target.size());
  return length >= 0 && target.substr(0, length) == entry.link_target;
}

struct stat DirectoryBuilder::status_of(std::size_t entry) const {
  const std::optional<struct stat> status = tree_.status(entry);
  if (!status) throw_file_error("examine", tree_.path_of(entry), errno);
  return *status;
}

bool DirectoryBuilder::owns_mode(std::size_t index) const {
  return table_[index].link_target.empty() && !is_borrowed_[index];
}

void DirectoryBuilder::adopt(const OnLost& on_lost) {
  bytes_adopted_ = root_.status().st_blocks * kStatBlockBytes;
  remove_hard_links();
  walk(root_,
       [&](const std::string& path, const struct stat& status) { return adopt_name(path, status, on_lost); });
  for (std::size_t i = 0; i < table_.size(); ++i) {
    if (exists_[i]) continue;
    is_borrowed_[i] = false;
    on_lost(table_[i], 0);
  }
}

// So that a file with a second name is known to be somebody else's.
void DirectoryBuilder::remove_hard_links() const {
  for (const manifest::Entry& entry : table_) {
    if (entry.kind == EntryKind::kHardLink && root_.try_open_within(entry.path, O_PATH)) {
      if (const std::string parent(manifest::parent_path(entry.path)); !parent.empty())
        set_permissions(root_, parent, S_IRWXU);
      remove_tree(root_, entry.path);
    }
  }
}

bool DirectoryBuilder::adopt_name(const std::string& path, const struct stat& status, const OnLost& on_lost) {
  const std::optional<std::size_t> index = manifest::find_entry(table_, path);
  const bool is_resized =
      index && S_ISREG(status.st_mode) && std::cmp_not_equal(status.st_size, table_[*index].size);
  if (!index || !fits(table_[*index], status) || table_[*index].kind == EntryKind::kHardLink ||
      (is_borrowed_[*index] ? is_resized : S_ISREG(status.st_mode) && status.st_nlink > 1)) {
    remove_tree(root_, path);
    return false;
  }
  const manifest::Entry& entry = table_[*index];
  exists_[*index] = true;
  bytes_adopted_ += status.st_blocks * kStatBlockBytes;
  tracker_.compare(*index, status);
  if (owns_mode(*index) && own_mode(status) != working_mode(entry)) {
    set_permissions(root_, path, working_mode(entry));
    tracker_.record(*index, status_of(*index));
  }
  if (is_resized) {
    on_lost(entry, status.st_size);
    File file = root_.open_within(path, O_WRONLY);
    file.resize(entry.size);
    tracker_.record(*index, file.status());
    file.close();
  }
  return true;
}

void DirectoryBuilder::make_folders_above(std::size_t index) {
  std::vector<std::size_t> missing;
  const auto parent_of = [this](std::size_t child) {
    return manifest::find_entry(table_, manifest::parent_path(table_[child].path)).value();
  };
  for (std::size_t folder = parent_of(index); !exists_[folder]; folder = parent_of(folder))
    missing.push_back(folder);
  for (; !missing.empty(); missing.pop_back()) {
    make(missing.back());
    exists_[missing.back()] = true;
  }
}

bool DirectoryBuilder::borrow(std::size_t index, const Tree& old, Stamp stamp) {
  const std::optional<struct stat> before = old.status(index);
  if (exists_[index] || !before || stamp_of(*before) != stamp) return false;
  make_folders_above(index);
  const std::string& path = table_[index].path;
  if (linkat(old.root().descriptor(), path.c_str(), root_.descriptor(), path.c_str(), 0) != 0) return false;
  const struct stat after = status_of(index);
  if (stamp_but_for_links(after) != stamp_but_for_links(before)) {
    remove_tree(root_, path);
    return false;
  }
  tracker_.record(index, after);
  exists_[index] = is_borrowed_[index] = true;
  return true;
}

void DirectoryBuilder::build_until(std::uint64_t offset) {
  for (; built_ < table_.size() && table_[built_].offset < offset; ++built_) {
    if (failure_) throw Error(failure_->what());
    if (table_[built_].kind == EntryKind::kHardLink) continue;
    try {
      if (!exists_[built_]) make(built_);
    } catch (const Error& error) {
      failure_.emplace(error.what());
      throw;
    }
    exists_[built_] = true;
  }
}

void DirectoryBuilder::make_hard_links() {
  for (std::size_t i = 0; i < table_.size(); ++i) {
    const manifest::Entry& link = table_[i];
    if (link.kind != EntryKind::kHardLink || exists_[i]) continue;
    const std::size_t file = manifest::find_entry(table_, link.link_target).value();
    tracker_.compare(file, status_of(file));
    if (linkat(root_.descriptor(), link.link_target.c_str(), root_.descriptor(), link.path.c_str(), 0) != 0) {
      const int cause = errno;
      if (cause == EEXIST) throw_clash(link);
      if (!means_no_hard_links(cause)) throw_file_error("create", root_.path_of(link.path), cause);
      copy_for_hard_link(link);
    }
    tracker_.record(file, status_of(file));
    exists_[i] = true;
  }
}

void DirectoryBuilder::copy_for_hard_link(const manifest::Entry& link) const {
  const File from = root_.open_within(link.link_target, O_RDONLY);
  const int opened = openat(root_.descriptor(), link.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            S_IRUSR | S_IWUSR);
  if (const int cause = errno; opened < 0) throw_file_error("create", root_.path_of(link.path), cause);
  File to(opened, root_.path_of(link.path));
  Bytes buffer(std::size_t{1} << 20);
  std::uint64_t offset = 0;
  while (const std::size_t count = from.read_at(offset, buffer)) {
    to.write_at(offset, ByteView(buffer).first(count));
    offset += count;
  }
  set_permissions(to, link.mode);
  if (const auto time = manifest::resolve_hard_link(table_, link).modified_ns)
    set_modified_time(to, "", *time);
  to.sync();
  to.close();
}

void DirectoryBuilder::set_times() {
  for (std::size_t i = 0; i < table_.size(); ++i) {
    const manifest::Entry& entry = table_[i];
    if (!entry.modified_ns || entry.kind == EntryKind::kHardLink) continue;
    const bool is_tracked = tracker_.is_on() && entry.kind == EntryKind::kFile;
    if (is_tracked) tracker_.compare(i, status_of(i));
    set_modified_time(root_, entry.path, *entry.modified_ns);
    if (is_tracked) tracker_.record(i, status_of(i));
  }
}

bool DirectoryBuilder::set_mode(std::size_t entry, mode_t mode) const {
  return entry == 0 ? set_permissions(root_, mode) : set_permissions(root_, table_[entry].path, mode);
}

// Backwards, so that a folder is closed only after what it holds.
bool DirectoryBuilder::change_modes(const ModeRule& from, const ModeRule& to) {
  bool has_changed = false;
  for (std::size_t i = table_.size(); i-- > 0;) {
    const manifest::Entry& entry = table_[i];
    if (!owns_mode(i) || from(entry) == to(entry)) continue;
    tracker_.compare(i, status_of(i));
    set_mode(i, to(entry));
    tracker_.record(i, status_of(i));
    has_changed = true;
  }
  return has_changed;
}

// Extra names are found by their count, since some disks list a name in another spelling than it was given.
std::optional<Path> DirectoryBuilder::find_misfit(const ModeRule& mode) {
  std::size_t names = 1;
  for (std::size_t i = 0; i < table_.size(); ++i) {
    const manifest::Entry& entry = table_[i];
    const struct stat status = status_of(i);
    if (!fits(entry, status) ||
        (S_ISREG(status.st_mode) &&
         std::cmp_not_equal(status.st_size, manifest::resolve_hard_link(table_, entry).size)))
      return tree_.path_of(i);
    // Another mode is nobody's doing on a disk that refuses to set one.
    if (tracker_.is_on() && owns_mode(i) && own_mode(status) != mode(entry) && set_mode(i, mode(entry)))
      return tree_.path_of(i);
    tracker_.compare(i, status);
    if (entry.kind == EntryKind::kFolder) names += list_names(root_.open_within(entry.path, O_PATH)).size();
  }
  return names == table_.size() ? std::nullopt : std::optional(root_.path());
}

// Each name is new, and its parent is a folder that was made here, so nothing is reached through a symlink.
void DirectoryBuilder::make(std::size_t index) {
  const manifest::Entry& entry = table_[index];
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
    File file(descriptor, root_.path_of(entry.path));
    set_permissions(file, working_mode(entry));
    if (entry.size > 0) file.resize(entry.size);
    if (tracker_.is_on()) tracker_.record(index, file.status());
    file.close();
  }
}

// Each disk has its own idea of which names are equal, so the other one is found by its inode.
void DirectoryBuilder::throw_clash(const manifest::Entry& entry) const {
  const auto inode_of = [this](const std::string& path) {
    struct stat status{};
    return fstatat(root_.descriptor(), path.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_ino : 0;
  };
  const ino_t taken = inode_of(entry.path);
  for (std::size_t i = 1; i < table_.size(); ++i) {
    const std::string& other = table_[i].path;
    if (!exists_[i] || manifest::parent_path(other) != manifest::parent_path(entry.path)) continue;
    if (strcasecmp(other.c_str(), entry.path.c_str()) == 0 || inode_of(other) == taken) {
      throw Error(
          fmt::format("the disk of {} takes {} and {} for one name; fetch to a disk that tells them apart",
                      root_.path().native(), other, entry.path));
    }
  }
  throw FileError(
      fmt::format("{} was made by another program; fetch again", root_.path_of(entry.path).native()), ESTALE);
}

}  // namespace freshet::storage
