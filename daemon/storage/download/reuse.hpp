#pragma once

#include <stop_token>

#include "daemon/storage/download/download.hpp"

namespace freshet::storage {

// Writes to the partial download every block that an older file, folder or device has, judged by its digest.
// The manifest is whole. Returns early when stopped.
void reuse(const Path& old, const manifest::Manifest& manifest, Download& partial,
           const std::stop_token& stop = {});

}  // namespace freshet::storage
