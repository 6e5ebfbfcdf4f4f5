#pragma once

#include <stop_token>

#include "daemon/store/draft.hpp"

namespace freshet::store {

// Writes to the draft every block that an older file or folder has, judged by its digest. The manifest is
// whole. Returns early when stopped.
void reuse(const Path& old, const share::Manifest& manifest, Draft& draft, const std::stop_token& stop = {});

}  // namespace freshet::store
