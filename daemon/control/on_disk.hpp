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

}  // namespace freshet::control
