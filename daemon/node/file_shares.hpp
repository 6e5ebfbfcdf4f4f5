// The settings that seed a file or folder, and that fetch one.
#pragma once

#include "daemon/node/share_settings.hpp"
#include "daemon/share/publish.hpp"
#include "daemon/store/state_folder.hpp"

namespace freshet::node {

struct SeedRequest {
  share::PublishOptions options;
  // False when nobody chose the generators, so that a stored manifest of either kind will do.
  bool generators_chosen = false;
  share::PublishProgress on_progress;
};

// Hashes the source, unless the state folder has its manifest already. Unchanged content keeps its ticket.
ShareSettings prepare_seed(File source, const SeedRequest& request, const store::StateFolder& state,
                           Backend& backend, WorkerPool& workers);

struct FetchRequest {
  share::Link link;
  Path target;
  Path reuse;  // An older version, or empty.
};

// Throws Error at once if the target cannot be created. One that exists is checked, and served if it is
// right.
ShareSettings prepare_fetch(const FetchRequest& request, const store::StateFolder& state);

}  // namespace freshet::node
