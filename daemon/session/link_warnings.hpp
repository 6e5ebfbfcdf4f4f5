// What both ends say of symlinks that lead out of a share.
#pragma once

#include "daemon/base/file.hpp"
#include "daemon/manifest/file_table.hpp"

namespace freshet::session {

// A line for each of the first few symlinks that lead out of the share.
std::vector<std::string> outside_link_warnings(const manifest::FileTable& table, const Path& root);
// Throws Error for a share that has nothing else.
void require_more_than_outside_links(const manifest::FileTable& table, const Path& root);

}  // namespace freshet::session
