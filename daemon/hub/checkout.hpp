// Puts a revision's files where programs look for them, without a client.
#pragma once

#include "daemon/hub/hub.hpp"

namespace freshet::hub {

struct Checkout {
  Revision revision;
  std::string token;
  manifest::FileFilter filter;
  Path target;            // A folder, which is made if need be.
  bool is_cache = false;  // It is a Hugging Face cache, which has many repositories in a layout of its own.
  bool updates = false;   // Files that differ are replaced.
  bool moves_files = false;  // The store is needed for nothing else.
};

// May be read while it runs.
struct CheckoutProgress {
  std::atomic<std::uint64_t> total_bytes = 0;
  std::atomic<std::uint64_t> done_bytes = 0;
  std::atomic<std::uint64_t> found_bytes = 0;  // Of those, in the target before.
};

struct CheckoutResult {
  Path folder;  // That has the files under their names.
  std::string commit;
};

// Each file appears whole, verified and synced. Other names in the target are left alone. Throws Error.
CheckoutResult check_out(Hub& hub, const Checkout& checkout, CheckoutProgress& progress,
                         const std::stop_token& stop);

// The target appears whole or not at all. One that exists must have that SHA-256, unless it is to be
// replaced. Without one, nothing is checked. Throws Error.
void download_url(const std::string& url, const std::string& sha256, const Path& target, bool replaces,
                  const std::stop_token& stop);

}  // namespace freshet::hub
