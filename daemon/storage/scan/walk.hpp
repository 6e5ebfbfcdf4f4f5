// Lists and removes trees of any depth, with one descriptor open and no symlink followed unasked.
#pragma once

#include <functional>

#include "daemon/base/file.hpp"
#include "daemon/manifest/file_table.hpp"

namespace freshet::storage {

// Gets a path from the root. Returns whether to enter it, if it is a folder.
using Visitor = std::function<bool(const std::string& path, const struct stat& status)>;

// Gets a symlink's path from the root. Returns the real path of what is to be visited in its place, if
// anything.
using LinkResolver = std::function<std::optional<Path>(const std::string& path)>;

// All that lies below the root, which may be a file. A folder comes before what it holds.
void walk(const File& root, const Visitor& visit, const LinkResolver& resolve = {});

// Those directly in the folder.
std::vector<std::string> list_names(const File& folder);

// Empty for a socket, a pipe or a device. But a root that is a block device is a private file of its size.
std::optional<manifest::Entry> describe(const File& root, const std::string& path, const struct stat& status);

// A file or folder that the user has named, so it may be reached through a symlink.
File open_root(const Path& path);
// The same for one that is only to be read, which may also be a block device.
File open_source(const Path& path);

// One name in a folder, with all that lies below it, read-only or not.
void remove_tree(const File& folder, const std::string& name);

}  // namespace freshet::storage
