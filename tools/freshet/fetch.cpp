#include <utility>

#include "daemon/base/text.hpp"
#include "daemon/node/file_shares.hpp"
#include "tools/freshet/commands.hpp"

namespace freshet::tools {
namespace {

using namespace std::chrono_literals;

// A finished fetch serves on while neighbours need it, but not one that takes nothing, and not for long.
constexpr Duration kLingerIdle = 2s;
constexpr Duration kLingerMost = 30s;

// Tells how long a count has stood still.
class Stopwatch {
 public:
  Duration since_change(std::uint64_t count) {
    const Instant now = Clock::now();
    if (std::exchange(count_, count) != count) changed_ = now;
    return now - changed_;
  }

 private:
  std::uint64_t count_ = 0;
  Instant changed_ = Clock::now();
};

Path target_of(const FetchOptions& options, const share::Link& link) {
  if (!options.output.empty()) return options.output;
  if (link.name.empty()) throw Error("the link carries no file name; give one with -o");
  return link.name;
}

Error stalled(const Peer& peer, const node::ShareStatus& status, double seconds) {
  const std::string waited = concat(fixed_point(seconds, seconds < 10 ? 1 : 0), " s");
  if (status.peers > 0) {
    return Error(concat("no progress for ", waited, ": no connected peer (", status.peers,
                        ") sends what is missing; check that the seed is running and its file is unchanged"));
  }
  std::string tried;
  for (const std::string& failure : peer.unreachable_hints())
    tried += concat(tried.empty() ? ": " : ", ", failure);
  return Error(concat("no peer could be reached for ", waited, tried,
                      "; check that the seed is running, or name a peer with --peer"));
}

}  // namespace

void fetch(const FetchOptions& options) {
  const share::Link link = share::parse_link(options.link);
  const Path target = target_of(options, link);
  node::ShareSettings settings = node::prepare_fetch(link, target);
  Peer peer(options.peer);

  std::optional<Instant> completed;
  Stopwatch receiving;
  Stopwatch sending;
  settings.on_complete = [&] {
    completed = Clock::now();
    sending = {};
    peer.reporter().complete(target, peer.status());
  };
  peer.run(std::move(settings), [&](const node::ShareStatus& status) {
    if (!completed || options.keep_seeding) peer.reporter().progress(status, completed.has_value());
    if (completed) {
      return options.keep_seeding ||
             (status.peers_in_need > 0 && sending.since_change(status.counters.packets_sent) < kLingerIdle &&
              Clock::now() - *completed < kLingerMost);
    }
    const double idle = to_seconds(receiving.since_change(status.manifest_parts + status.held_bytes));
    if (!status.verified && options.timeout_seconds > 0 && idle >= options.timeout_seconds) {
      throw stalled(peer, status, options.timeout_seconds);
    }
    return true;
  });
  if (!completed) throw Error(concat("stopped before ", target.native(), " was whole; fetch it again"));
}

}  // namespace freshet::tools
