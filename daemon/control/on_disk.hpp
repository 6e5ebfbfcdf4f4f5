// What is at a share's path. These wait for the disk.
#pragma once

#include "daemon/manifest/manifest.hpp"
#include "daemon/storage/scan/symlinks.hpp"
#include "daemon/storage/state/state_folder.hpp"
#include "proto/control.pb.h"

namespace freshet::control {

proto::StoredShare::Mount mount_record(const Path& path);

// The disk that the share was on is not there, so its path may lead into a bare mount point.
bool lacks_its_disk(const proto::StoredShare& record, const storage::StateFolder& state);

// Zeros if it cannot be opened.
Digest fingerprint_at(const Path& path, const manifest::Manifest& manifest, storage::Follow follow);

// Runs `work`, which deletes other hard links of these files and so moves their change times. Returns the
// fingerprints before and after it, unless anything else about the files has changed meanwhile.
std::optional<std::pair<Digest, Digest>> fingerprints_around(const Path& path,
                                                             const manifest::Manifest& manifest,
                                                             const std::function<void()>& work);

}  // namespace freshet::control
