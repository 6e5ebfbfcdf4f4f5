// The settings that seed a file or folder, and that fetch one.
#pragma once

#include "daemon/manifest/publish.hpp"
#include "daemon/session/share_settings.hpp"
#include "daemon/storage/download/replace.hpp"
#include "daemon/storage/scan/source_scan.hpp"
#include "daemon/storage/state/state_folder.hpp"

namespace freshet::session {

struct SeedRequest {
  manifest::PublishOptions options;  // But for the generators.
  // Empty: public ones if only content is to count, or those of a stored manifest, or else whichever are
  // faster on this backend.
  std::optional<manifest::Generators> generators;
  manifest::PublishProgress on_progress;
  storage::ScanRules rules;
};

// Hashes the source, unless its status proves that the stored manifest still fits. Unchanged content keeps
// its ticket.
ShareSettings prepare_seed(File source, const SeedRequest& request, const storage::StateFolder& state,
                           Backend& backend, WorkerPool& workers);

// Under a ticket that it had before. The share fails unless it still has that content. `verified_as` is as
// for check_copy.
ShareSettings prepare_known_seed(const Path& source, storage::Follow follow, const manifest::Ticket& ticket,
                                 const Digest& verified_as, const storage::StateFolder& state);

manifest::Link link_to(const manifest::Ticket& ticket, const Path& source, std::vector<HostPort> hints);

struct FetchRequest {
  manifest::Link link;
  Path target;
  Path reuse;                         // An older version, or empty.
  bool names_folder = false;          // The user's path is a folder, so a single file goes inside it.
  std::optional<Digest> verified_as;  // As for check_copy.
  std::shared_ptr<void> lease;        // Held until the partial download is closed and unlocked.
  // If there is one, nothing stays open or locked until the store is opened, which it precedes on a worker.
  // It may throw Error.
  std::function<void()> before_open;
  // Told where the share is, once the store is open. On a worker; may be null.
  std::function<void(const Path&)> on_target;
  manifest::FileFilter filter;
  storage::Existing existing = storage::Existing::kRefuse;  // If the target is there, and is not the share.
  bool links_reused_files = false;  // The older version is ours, so its unchanged files need not be copied.
};

// For a path that a user gave: it ends in a slash, or is a folder.
bool names_folder(const Path& output);

// Throws Error if it can be neither created nor read, or is a device.
void check_target(const Path& target);

// Throws Error at once if the target cannot be created. An empty folder is filled. Anything else that
// exists is served if it is right, and otherwise updated or refused.
ShareSettings prepare_fetch(const FetchRequest& request, const storage::StateFolder& state);

// Writes a one-file share over the start of a block device. Claims that at once, and throws Error if it
// cannot. `reuse` is an older version, or empty.
ShareSettings prepare_device_fetch(const manifest::Link& link, const Path& device, const Path& reuse,
                                   const storage::StateFolder& state);

// Stores nothing, and gives the sink the bytes of the one file that the filter leaves.
ShareSettings prepare_output(const manifest::Link& link, manifest::FileFilter filter,
                             storage::OrderedOutput::Sink sink);

}  // namespace freshet::session
