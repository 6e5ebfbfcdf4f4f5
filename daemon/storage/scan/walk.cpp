#include "daemon/storage/scan/walk.hpp"

#include <cerrno>
#include <memory>
#include <ranges>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/text.hpp"
#include "daemon/storage/block_device.hpp"

namespace freshet::storage {
namespace {

struct CloseListing {
  void operator()(DIR* listing) const { closedir(listing); }
};

void for_each_name(const File& folder, const std::function<void(const char*)>& visit) {
  const int copy = fcntl(folder.descriptor(), F_DUPFD_CLOEXEC, 0);
  const std::unique_ptr<DIR, CloseListing> listing(copy < 0 ? nullptr : fdopendir(copy));
  if (!listing) throw_file_error("list", folder.path(), errno);
  for (;;) {
    errno = 0;
    const dirent* found =
        readdir(listing.get());  // NOLINT(concurrency-mt-unsafe): the listing is ours alone.
    if (found == nullptr && errno != 0) throw_file_error("list", folder.path(), errno);
    if (found == nullptr) return;
    const std::string_view name = found->d_name;
    if (name != "." && name != "..") visit(found->d_name);
  }
}

void remove_name(const File& folder, const std::string& path, int flags) {
  if (unlinkat(folder.descriptor(), path.c_str(), flags) == 0) return;
  const int cause = errno;
  throw_file_error("remove", folder.path_of(path), cause);
}

struct stat status_of(const File& folder, const char* name) {
  struct stat status{};
  if (fstatat(folder.descriptor(), name, &status, AT_SYMLINK_NOFOLLOW) == 0) return status;
  const int cause = errno;
  throw_file_error("examine", folder.path_of(name), cause);
}

}  // namespace

void walk(const File& root, const Visitor& visit, const LinkResolver& resolve) {
  struct Folder {
    std::string path;
    Path real;  // Only at and below a symlink that was followed.
  };
  if (!S_ISDIR(root.status().st_mode)) return;
  for (std::vector<Folder> waiting(1); !waiting.empty();) {
    const Folder parent = std::move(waiting.back());
    waiting.pop_back();
    const File folder = parent.real.empty() ? root.open_within(parent.path, O_RDONLY | O_DIRECTORY)
                                            : File(parent.real, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    for_each_name(folder, [&](const char* name) {
      Folder child{parent.path.empty() ? name : fmt::format("{}/{}", parent.path, name)};
      if (child.path.size() > manifest::kMaxPathBytes) {
        throw Error(fmt::format("a path in {} is longer than 4,095 bytes; shorten {}", root.path().native(),
                                child.path));
      }
      if (!parent.real.empty()) child.real = parent.real / name;
      struct stat status = status_of(folder, name);
      if (auto end = S_ISLNK(status.st_mode) && resolve ? resolve(child.path) : std::nullopt) {
        child.real = std::move(*end);
        status = status_of(folder, child.real.c_str());
      }
      if (visit(child.path, status) && S_ISDIR(status.st_mode)) waiting.push_back(std::move(child));
    });
  }
}

std::vector<std::string> list_names(const File& folder) {
  std::vector<std::string> names;
  for_each_name(folder.open_within("", O_RDONLY | O_DIRECTORY),
                [&](const char* name) { names.emplace_back(name); });
  return names;
}

std::optional<manifest::Entry> describe(const File& root, const std::string& path,
                                        const struct stat& status) {
  using manifest::EntryKind;
  const std::uint32_t mode = status.st_mode & manifest::kPermissionBits;
  if (S_ISREG(status.st_mode))
    return {{path, EntryKind::kFile, mode, static_cast<std::uint64_t>(status.st_size)}};
  if (S_ISBLK(status.st_mode) && path.empty())
    return {{path, EntryKind::kFile, S_IRUSR | S_IWUSR, device_size(root)}};
  if (S_ISDIR(status.st_mode))
    return {{path, EntryKind::kFolder, mode | (status.st_mode & manifest::kStickyBit)}};
  if (!S_ISLNK(status.st_mode)) return std::nullopt;
  std::array<char, manifest::kMaxPathBytes> target{};
  const ssize_t length = readlinkat(root.descriptor(), path.c_str(), target.data(), target.size());
  const int cause = length == 0 ? ENOENT : errno;
  if (length <= 0) throw_file_error("read", root.path_of(path), cause);
  return {{path,
           EntryKind::kSymlink,
           manifest::kPermissionBits,
           0,
           {target.data(), static_cast<std::size_t>(length)}}};
}

// Without O_NONBLOCK, opening a pipe would hang before it could be refused.
File open_root(const Path& path) {
  File root(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const mode_t mode = root.status().st_mode;
  if (!S_ISREG(mode) && !S_ISDIR(mode)) {
    throw Error(
        fmt::format("{} is not a regular file or a folder; save its content to a file first", path.native()));
  }
  return root;
}

File open_source(const Path& path) { return is_block_device(path) ? File(path, O_RDONLY) : open_root(path); }

void remove_tree(const File& folder, const std::string& name) {
  const bool is_folder = S_ISDIR(status_of(folder, name.c_str()).st_mode);
  if (is_folder) {
    set_permissions(folder, name, S_IRWXU);
    const File root = folder.open_within(name, O_RDONLY | O_DIRECTORY);
    std::vector<std::string> folders;
    walk(root, [&](const std::string& path, const struct stat& status) {
      if (S_ISDIR(status.st_mode)) {
        set_permissions(root, path, S_IRWXU);
        folders.push_back(path);
      } else {
        remove_name(root, path, 0);
      }
      return true;
    });
    for (const std::string& path : std::views::reverse(folders)) remove_name(root, path, AT_REMOVEDIR);
  }
  remove_name(folder, name, is_folder ? AT_REMOVEDIR : 0);
}

}  // namespace freshet::storage
