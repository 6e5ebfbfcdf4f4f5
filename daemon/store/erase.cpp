#include "daemon/store/erase.hpp"

#include <cerrno>
#include <ranges>

#include <fcntl.h>
#include <unistd.h>

namespace freshet::store {
namespace {

// The name is gone, has become another kind of thing, or holds what is not ours.
bool is_not_ours(int error_number) {
  constexpr std::array kCauses{ENOENT, ENOTDIR, EISDIR, ELOOP, ENOTEMPTY, EEXIST};
  return std::ranges::count(kCauses, error_number) > 0;
}

int flags_for(const share::Entry& entry) {
  return entry.kind == share::EntryKind::kFolder ? AT_REMOVEDIR : 0;
}

void erase_within(const File& root, const share::Entry& entry) {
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

void erase_listed(const Path& root, const share::FileTable& table) {
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::symlink_status(root, absent);
  if (is_directory(status)) {
    const File folder(root, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    // Backwards, a folder comes after all that it holds.
    for (const share::Entry& entry : table | std::views::drop(1) | std::views::reverse)
      erase_within(folder, entry);
  }
  if (unlinkat(AT_FDCWD, root.c_str(), is_symlink(status) ? 0 : flags_for(table.front())) == 0) return;
  if (const int cause = errno; !is_not_ours(cause)) throw_file_error("delete", root, cause);
}

}  // namespace freshet::store
