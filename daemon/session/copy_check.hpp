#pragma once

#include <stop_token>

#include "daemon/storage/scan/compare.hpp"

namespace freshet::session {

struct CopyCheck {
  std::string fault;  // The first thing that makes it other content, such as "a/b is missing". Empty if none.
  storage::Verified verified;
  storage::ChangeTime last_change{};
  bool was_read = false;
};

// Whether what is on disk may be served as this share. If so, it is synced. `verified_as` is what was
// recorded when it was last found right. If it still has that fingerprint, it is not read; and names that
// have been put beside the share's since are no fault.
CopyCheck check_copy(const storage::Tree& tree, const manifest::Manifest& manifest, const Path& secrets,
                     const std::optional<Digest>& verified_as, const std::stop_token& stop);

}  // namespace freshet::session
