#include "daemon/storage/scan/erase.hpp"

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/storage/scan/compare.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

// The name is gone, has become another kind of thing, holds what is not ours, or is a mount point.
bool is_not_ours(int error_number) {
  constexpr std::array kCauses{ENOENT, ENOTDIR, EISDIR, ELOOP, ENOTEMPTY, EEXIST, EBUSY};
  return std::ranges::count(kCauses, error_number) > 0;
}

int flags_for(const manifest::Entry& entry) {
  return entry.kind == manifest::EntryKind::kFolder ? AT_REMOVEDIR : 0;
}

void erase_within(const File& root, const manifest::Entry& entry) {
  const Path path = entry.path;
  const std::optional<File> parent = root.try_open_within(path.parent_path(), O_RDONLY | O_DIRECTORY);
  const auto erase = [&] {
    return unlinkat(parent->descriptor(), path.filename().c_str(), flags_for(entry)) == 0;
  };
  if (parent && erase()) return;
  if (parent && errno == EACCES) {
    // A share may hold read-only folders.
    const mode_t mode = parent->status().st_mode & ALLPERMS;
    set_permissions(*parent, mode | S_IRWXU);
    const int cause = erase() ? 0 : errno;
    set_permissions(*parent, mode);
    errno = cause;
  }
  if (const int cause = errno; cause != 0 && !is_not_ours(cause))
    throw_file_error("delete", root.path_of(entry.path), cause);
}

}  // namespace

void erase_verified(const Path& root, const manifest::Manifest& manifest, const std::stop_token& stop) {
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::status(root, absent);
  if (!is_directory(status) && !is_regular_file(status)) return;
  const Tree tree(open_root(root), manifest.file_table());
  const manifest::FileTable& table = tree.table();

  // Taken before the content is read, and compared again at the last moment. 0 is what must stay.
  std::vector<Stamp> stamps(table.size());
  for (std::size_t i = 0; i < table.size(); ++i) stamps[i] = stamp_but_for_links(tree.status(i));
  bool is_exact = true;
  for (const auto& [path, kind] : compare(tree, manifest, {}, stop)) {
    if (kind == Difference::Kind::kPermissions) continue;
    if (path.empty()) return;
    is_exact = false;
    if (const std::optional<std::size_t> entry = manifest::find_entry(table, path)) stamps[*entry] = 0;
  }

  tree.close_files();
  const bool is_link = std::filesystem::is_symlink(root, absent);
  if (is_link && !is_exact) return;
  // Backwards, a folder comes after all that it holds.
  for (std::size_t i = table.size() - 1; i > 0 && !is_link; --i) {
    if (stamps[i] != 0 && stamps[i] == stamp_but_for_links(tree.status(i)))
      erase_within(tree.root(), table[i]);
  }
  struct stat named{};
  if (stat(root.c_str(), &named) != 0 || stamp_but_for_links(named) != stamps[0]) return;
  if (unlinkat(AT_FDCWD, root.c_str(), is_link ? 0 : flags_for(table.front())) == 0) return;
  // A folder that was fetched into may lie where its user cannot remove it.
  const int cause = errno;
  const bool may_stay = is_directory(status) && (cause == EACCES || cause == EPERM || cause == EROFS);
  if (!is_not_ours(cause) && !may_stay) throw_file_error("delete", root, cause);
}

}  // namespace freshet::storage
