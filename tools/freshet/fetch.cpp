#include "daemon/base/text.hpp"
#include "daemon/node/file_shares.hpp"
#include "tools/freshet/commands.hpp"
#include "tools/freshet/patience.hpp"

namespace freshet::tools {
namespace {

using namespace std::chrono_literals;

// A finished fetch serves on while neighbours need it, but not one that takes nothing, and not for long
// unless it may hold the only copy of something.
constexpr Duration kLingerIdle = 2s;
constexpr Duration kLingerMost = 30s;

Path target_of(const FetchOptions& options, const share::Link& link) {
  if (options.output.empty() && link.name.empty()) throw Error("the link carries no name; give one with -o");
  const Path target = options.output.empty() ? link.name : options.output;
  return target.has_filename() ? target : target.parent_path();
}

}  // namespace

void fetch(const FetchOptions& options) {
  const share::Link link = share::parse_link(options.link);
  const Path target = target_of(options, link);
  node::ShareSettings settings =
      node::prepare_fetch({link, target, options.reuse}, open_state_folder(options.peer.state_dir));
  Peer peer(options.peer);

  std::optional<Instant> completed;
  Patience patience(peer, options.timeout_seconds);
  Stopwatch sending;
  settings.on_complete = [&] {
    completed = Clock::now();
    sending = {};
    peer.reporter().complete(target, peer.status());
  };
  peer.run(std::move(settings), [&](const node::ShareStatus& status) {
    if (!completed || options.keep_seeding) peer.reporter().progress(status, completed.has_value());
    if (!completed) {
      patience.watch(status);
      return true;
    }
    return options.keep_seeding ||
           (status.peers_in_need > 0 && sending.since_change(status.counters.packets_sent) < kLingerIdle &&
            (status.is_last_source || Clock::now() - *completed < kLingerMost));
  });
  if (!completed)
    throw Error(concat("stopped before ", target.native(), " was whole; run the same command to go on"));
}

}  // namespace freshet::tools
