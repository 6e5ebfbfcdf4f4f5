// Lists and removes trees of any depth, with one descriptor open and no symlink followed.
#pragma once

#include <functional>

#include "daemon/base/file.hpp"
#include "daemon/share/file_table.hpp"

namespace freshet::store {

// Gets a path from the root. Returns whether to enter it, if it is a folder.
using Visitor = std::function<bool(const std::string& path, const struct stat& status)>;

// All that lies below the root, which may be a file. A folder comes before what it holds.
void walk(const File& root, const Visitor& visit);

// Empty for a socket, a pipe or a device.
std::optional<share::Entry> describe(const File& root, const std::string& path, const struct stat& status);

// A file or folder that the user has named, so it may be reached through a symlink.
File open_root(const Path& path);

// One name in a folder, with all that lies below it, read-only or not.
void remove_tree(const File& folder, const std::string& name);

}  // namespace freshet::store
