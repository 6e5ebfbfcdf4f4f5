#pragma once

#include <stop_token>

#include "daemon/manifest/manifest.hpp"
#include "daemon/storage/scan/fingerprint.hpp"

namespace freshet::storage {

// The files of an older folder that a share has too, under the same names and with the same bytes.
struct UnchangedFiles {
  struct Found {
    std::size_t entry;
    Stamp stamp;  // From before it was read.
  };

  std::shared_ptr<const Tree> old;
  std::vector<Found> files;  // No two are the same inode.
};

// A file that has other names too must have the same mode either way, since a change would reach those.
enum class Modes { kAny, kSame };

// Reads each file until it differs. The manifest is whole. Throws Error when stopped.
UnchangedFiles find_unchanged_files(const Path& old, const manifest::Manifest& manifest, Modes modes,
                                    const std::stop_token& stop = {});

}  // namespace freshet::storage
