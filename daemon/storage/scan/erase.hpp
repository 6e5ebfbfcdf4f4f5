#pragma once

#include <stop_token>

#include "daemon/base/file.hpp"
#include "daemon/manifest/manifest.hpp"

namespace freshet::storage {

// Reads what is at `root`, and deletes the files and symlinks that prove to be the share's. Whatever else is
// there stays, with the folders that hold it, and so does all that a symlink leads to. Throws Error when
// stopped.
void erase_verified(const Path& root, const manifest::Manifest& manifest, const std::stop_token& stop = {});

}  // namespace freshet::storage
