// Symlinks that lead out of a share, and so to something else, or to nothing, on every other machine.
#pragma once

#include "daemon/manifest/file_table.hpp"

namespace freshet::manifest {

struct OutsideLinks {
  std::vector<std::size_t> entries;
  bool are_all_content = false;  // There are some, and beside them only folders.
};

OutsideLinks find_outside_links(const FileTable& table);

}  // namespace freshet::manifest
