// The settings that seed a file or folder, and that fetch one.
#pragma once

#include "daemon/node/share_settings.hpp"
#include "daemon/share/publish.hpp"
#include "daemon/store/state_folder.hpp"

namespace freshet::node {

struct SeedRequest {
  share::PublishOptions options;  // But for the generators.
  // Empty: those of a stored manifest, or else whichever are faster on this backend.
  std::optional<share::Generators> generators;
  share::PublishProgress on_progress;
};

// Hashes the source, unless the state folder has its manifest already. Unchanged content keeps its ticket.
ShareSettings prepare_seed(File source, const SeedRequest& request, const store::StateFolder& state,
                           Backend& backend, WorkerPool& workers);

// Under a ticket that it had before. The share fails unless it still has that content. `verified_as` is as
// for check_copy.
ShareSettings prepare_known_seed(const Path& source, const share::Ticket& ticket, const Digest& verified_as,
                                 const store::StateFolder& state);

share::Link link_to(const share::Ticket& ticket, const Path& source, std::vector<HostPort> hints);

struct FetchRequest {
  share::Link link;
  Path target;
  Path reuse;                         // An older version, or empty.
  std::optional<Digest> verified_as;  // As for check_copy.
  std::shared_ptr<void> lease;        // Held until the draft is closed and unlocked.
};

// Throws Error if it can be neither created nor read.
void check_target(const Path& target);

// Throws Error at once if the target cannot be created. One that exists is checked, and served if it is
// right.
ShareSettings prepare_fetch(const FetchRequest& request, const store::StateFolder& state);

}  // namespace freshet::node
