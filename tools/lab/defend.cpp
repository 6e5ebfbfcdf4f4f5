#include "tools/lab/defend.hpp"

#include "daemon/base/stop_signals.hpp"
#include "daemon/base/text.hpp"
#include "daemon/node/file_shares.hpp"
#include "daemon/store/served_tree.hpp"
#include "daemon/store/survey.hpp"
#include "daemon/store/walk.hpp"
#include "tools/lab/attack/defender.hpp"

namespace freshet::lab {
namespace {

std::shared_ptr<const store::Stream> open_truth(const Path& path) {
  File root = store::open_root(path);
  const auto table = std::make_shared<const share::FileTable>(store::survey(root).table);
  if (table->front().kind != share::EntryKind::kFile)
    throw Error(concat(path.native(), " is a folder; name one file"));
  return std::make_shared<store::ServedTree>(std::make_shared<store::Tree>(std::move(root), table),
                                             store::ChangeTime{});
}

}  // namespace

void defend(const DefendOptions& options) {
  const share::Link link = share::parse_link(options.link);
  const auto truth = open_truth(options.truth);
  tools::Peer peer(options.peer);
  defer_stop_signals();  // Unwinding removes a draft that is still empty.
  node::ShareSettings settings = node::prepare_fetch({link, options.output}, peer.state());
  const auto pollution = make_defender(settings, options.defence, truth, Rng::from_entropy().next());
  bool is_complete = false;
  settings.on_complete = [&] {
    is_complete = true;
    peer.reporter().complete(options.output, peer.status());
  };
  peer.run(std::move(settings), [&](const node::ShareStatus& status) {
    if (!is_complete) peer.reporter().progress(status, false);
    return true;
  });
  const std::uint64_t kept = pollution->kept;
  const std::uint64_t sent = pollution->sent;
  const std::uint64_t written = pollution->written;
  post_line(options.peer.json
                ? JsonLine("pollution", {{"kept", kept}, {"sent", sent}, {"written", written}}).dump()
                : concat("polluted packets: ", kept, " kept, ", sent, " sent, ", written, " written"),
            Importance::kResult);
  if (!is_complete)
    throw Error(concat("stopped before ", options.output, " was whole; run the same command to go on"));
}

}  // namespace freshet::lab
