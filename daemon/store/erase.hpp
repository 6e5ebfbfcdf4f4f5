#pragma once

#include "daemon/base/file.hpp"
#include "daemon/share/file_table.hpp"

namespace freshet::store {

// Deletes the names that the table lists, and follows no symlink. Whatever else has been put there stays,
// with the folders that hold it.
void erase_listed(const Path& root, const share::FileTable& table);

}  // namespace freshet::store
