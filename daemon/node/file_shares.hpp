// The settings that seed a file, and that fetch one.
#pragma once

#include "daemon/node/share_settings.hpp"
#include "daemon/share/publish.hpp"
#include "daemon/store/source_file.hpp"
#include "daemon/store/state_folder.hpp"

namespace freshet::node {

struct SeedRequest {
  share::PublishOptions options;
  // False when nobody chose the generators, so that a stored manifest of either kind will do.
  bool generators_chosen = false;
  share::PublishProgress on_progress;
};

// Hashes the source, unless the state folder has its manifest already. Unchanged content keeps its ticket.
ShareSettings prepare_seed(std::shared_ptr<store::SourceFile> source, const SeedRequest& request,
                           const store::StateFolder& state, Backend& backend, WorkerPool& workers);

// Throws Error at once if the target exists or cannot be created.
ShareSettings prepare_fetch(const share::Link& link, const Path& target);

}  // namespace freshet::node
