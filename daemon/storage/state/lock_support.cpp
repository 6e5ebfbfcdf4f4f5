#include "daemon/storage/state/lock_support.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>

#include "daemon/base/text.hpp"

namespace freshet::storage {

int find_lock_error(const Path& folder) {
  try {
    const File probe = File::scratch(folder);
    struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(probe.descriptor(), F_SETLK, &whole) == 0 ? 0 : errno;
  } catch (const Error&) {
    return 0;
  }
}

void throw_no_locks(const Path& state_folder, int error_number) {
  throw Error(
      fmt::format("the disk of {} has no file locks ({}); name a folder on a local disk with --state-dir, or "
                  "mount this one with locks",
                  state_folder.native(), std::generic_category().message(error_number)));
}

void require_locks(const Path& state_folder) {
  if (const int cause = find_lock_error(state_folder); cause != 0) throw_no_locks(state_folder, cause);
}

}  // namespace freshet::storage
