// Some network disks have no locks. SQLite takes that for another process's lock.
#pragma once

#include "daemon/base/file.hpp"

namespace freshet::storage {

// Why fcntl locks fail in the folder. 0 if they work, or if no file can be made there to try them on.
int find_lock_error(const Path& folder);

[[noreturn]] void throw_no_locks(const Path& state_folder, int error_number);

// Throws Error unless find_lock_error gives 0.
void require_locks(const Path& state_folder);

}  // namespace freshet::storage
