#include "tools/lab/defend.hpp"

#include "daemon/base/stop_signals.hpp"
#include "daemon/base/text.hpp"
#include "daemon/session/file_shares.hpp"
#include "daemon/storage/blocks/served_tree.hpp"
#include "daemon/storage/scan/source_scan.hpp"
#include "daemon/storage/scan/walk.hpp"
#include "tools/lab/attack/defender.hpp"

namespace freshet::lab {
namespace {

std::shared_ptr<const storage::Stream> open_truth(const Path& path) {
  File root = storage::open_root(path);
  const auto table = std::make_shared<const manifest::FileTable>(storage::scan_source(root).table);
  if (table->front().kind != manifest::EntryKind::kFile)
    throw Error(fmt::format("{} is a folder; name one file", path.native()));
  return std::make_shared<storage::ServedTree>(std::make_shared<storage::Tree>(std::move(root), table),
                                               storage::ChangeTime{});
}

}  // namespace

void defend(const DefendOptions& options) {
  const manifest::Link link = manifest::parse_link(options.link);
  const auto truth = open_truth(options.truth);
  tools::Peer peer(options.peer);
  defer_stop_signals();  // Unwinding removes a partial download that is still empty.
  session::ShareSettings settings = session::prepare_fetch({link, options.output}, peer.state());
  const auto pollution = make_defender(settings, options.defence, truth, Rng::from_entropy().next());
  bool is_complete = false;
  settings.on_complete = [&] {
    is_complete = true;
    peer.reporter().complete(options.output, peer.status());
  };
  peer.run(std::move(settings), [&](const status::ShareStatus& status) {
    if (!is_complete) peer.reporter().progress(status, false);
    return true;
  });
  const std::uint64_t kept = pollution->kept;
  const std::uint64_t sent = pollution->sent;
  const std::uint64_t written = pollution->written;
  post_line(options.peer.json
                ? JsonLine("pollution", {{"kept", kept}, {"sent", sent}, {"written", written}}).dump()
                : fmt::format("polluted packets: {} kept, {} sent, {} written", kept, sent, written),
            Importance::kResult);
  if (!is_complete)
    throw Error(fmt::format("stopped before {} was whole; run the same command to go on", options.output));
}

}  // namespace freshet::lab
