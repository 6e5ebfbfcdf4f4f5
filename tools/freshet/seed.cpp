#include "daemon/session/file_shares.hpp"
#include "daemon/storage/scan/walk.hpp"
#include "tools/freshet/commands.hpp"

namespace freshet::tools {

void seed(const SeedOptions& options) {
  const SourceOptions& shape = options.source;
  const storage::ScanRules rules{shape.follow_links ? storage::Follow::kAll : storage::Follow::kCacheBlobs,
                                 manifest::FileFilter(options.filter), shape.no_times};
  File source = storage::open_source(options.path);
  Peer peer(options.peer);
  session::Node& node = peer.node();
  Reporter& reporter = peer.reporter();

  const session::SeedRequest request{
      shape.publish, shape.generators,
      [&](std::uint64_t done, std::uint64_t total) { reporter.hashing(done, total); }, rules};
  session::ShareSettings settings =
      session::prepare_seed(std::move(source), request, peer.state(), node.backend(), node.workers());

  settings.engine.losses_to_survive = options.losses_to_survive;
  settings.multicasts = shape.multicasts;

  bool serving = false;
  std::optional<status::ShareStatus> when_safe;
  settings.on_complete = [&, link = session::link_to(settings.ticket, options.path, node.own_hints())] {
    reporter.link(manifest::format_link(link), peer.id());
    serving = true;
  };
  peer.run(std::move(settings), [&](const status::ShareStatus& status) {
    if (!serving) return true;
    check_stdout();  // Nobody could fetch without the link.
    reporter.progress(status, true);
    if (!status.safety) return true;
    if (status.has_withdrawn_files)
      throw Error(options.path + " has changed, so it can never be safe; seed it again");
    reporter.keepers_wanted(status.safety->keepers, *options.losses_to_survive);
    if (status.safety->is_safe) when_safe = status;
    return !when_safe;
  });
  reporter.progress(peer.status(), true, true);
  if (when_safe) {
    reporter.safe(*when_safe, *options.losses_to_survive);
  } else if (options.losses_to_survive) {
    throw Error("stopped before it was safe to leave; run the same command to go on");
  }
}

}  // namespace freshet::tools
