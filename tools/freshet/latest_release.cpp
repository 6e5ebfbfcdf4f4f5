#include "tools/freshet/latest_release.hpp"

#include "daemon/control/channels.hpp"
#include "tools/freshet/stall_timeout.hpp"

namespace freshet::tools {
namespace {

constexpr Duration kReleasePollInterval = std::chrono::milliseconds(10);
// The first peer that answers may be behind, or lie. So every other that is dialled may answer too, and
// without a way to the publisher there is time to find more.
constexpr Duration kTimeToAnswer = std::chrono::milliseconds(100);
constexpr Duration kTimeForLaterRelease = std::chrono::seconds(2);

}  // namespace

ResolvedLink resolve_link(const std::string& text, const PeerOptions& options, double timeout_seconds) {
  const manifest::Link link = manifest::parse_link(text);
  if (!link.channel) return {link};
  Peer peer(options);
  net::EventLoop& loop = peer.node().loop();
  std::optional<manifest::Release> latest;
  Instant enough_at = kNever;
  session::ChannelSettings settings{link};
  std::ranges::copy(options.node.peers, std::back_inserter(settings.link.hints));
  settings.on_release = [&](const manifest::Release& release) {
    latest = release;
    enough_at = std::min(enough_at, Clock::now() + kTimeForLaterRelease);
  };
  const session::ChannelSession channel(peer.node(), std::move(settings));
  Stopwatch waited;
  Instant last_dial = Clock::now();
  net::LoopTimer poll(loop, [&] {
    if (channel.is_dialing()) last_dial = Clock::now();
    if (latest && ((channel.reaches_publisher() && Clock::now() - last_dial >= kTimeToAnswer) ||
                   Clock::now() >= enough_at))
      return loop.stop();
    if (!latest && timeout_seconds > 0 && to_seconds(waited.at_most(Duration::max())) >= timeout_seconds)
      throw_stalled(timeout_seconds, channel.stall_diagnosis());
    poll.wake_by(Clock::now() + kReleasePollInterval);
  });
  poll.wake_soon();
  loop.run();
  return {control::link_to_release(link, latest.value(), channel.neighbour_addresses()), latest->facts()};
}

}  // namespace freshet::tools
