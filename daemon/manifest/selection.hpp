#pragma once

#include "daemon/manifest/block_set.hpp"
#include "daemon/manifest/file_filter.hpp"

namespace freshet::manifest {

// The files of a share that a node holds or wants, and what that means for its blocks.
struct Selection {
  // Throws Error if the filter leaves no file.
  static Selection of(FileTable whole, const FileFilter& filter, const Geometry& geometry);

  FileTable table;  // Its offsets are those of the whole stream.
  std::uint64_t file_bytes = 0;
  BlockSet skipped;  // They have no byte of a chosen file.
  BlockSet mixed;  // They have bytes of other files too, so they are fetched, but cannot be read back whole.
};

}  // namespace freshet::manifest
