#include "daemon/session/channel_session.hpp"

#include "daemon/status/progress_table.hpp"

namespace freshet::session {
namespace {

// A follower repeats its report ever less often. One is lost if a connection on its way ends just then, and a
// follower that has stopped should be noticed.
constexpr Duration kFirstRepeat = std::chrono::seconds(1);
constexpr Duration kRepeatInterval = std::chrono::seconds(10);
constexpr Duration kSilentAfter = 3 * kRepeatInterval;

}  // namespace

bool ChannelSession::Follower::is_silent(Instant now) const { return now - heard > kSilentAfter; }

ChannelSession::ChannelSession(net::Host& host, ChannelSettings settings)
    : Gossip(host, settings.link.ticket, settings.link.hints),
      host_(host),
      settings_(std::move(settings)),
      relay_(host, neighbours(), settings_.is_publisher, [this] {
        reported_.reset();
        tick_soon();
      }) {}

void ChannelSession::announce(const manifest::Release& release) {
  settings_.latest = release;
  broadcast(protocol::SignedRelease{release.bytes()});
}

// The release goes first, so whoever learns of a route to the publisher has the latest.
void ChannelSession::on_joined(PeerId peer) {
  if (settings_.latest) neighbours().send(peer, protocol::SignedRelease{settings_.latest->bytes()});
  relay_.on_joined(peer);
}

void ChannelSession::on_message(PeerId peer, protocol::Control message) {
  if (auto* release = std::get_if<protocol::SignedRelease>(&message))
    return on_release(std::move(release->bytes));
  if (auto* report = std::get_if<protocol::ProgressReport>(&message))
    return on_report(peer, std::move(*report));
  if (const auto* request = std::get_if<protocol::WatchRequest>(&message)) relay_.on_watch(peer, *request);
}

// A forgery ends its sender's connection.
void ChannelSession::on_release(Bytes bytes) {
  const std::optional<manifest::Release>& latest = settings_.latest;
  if (latest && bytes == latest->bytes()) return;
  const manifest::Release release = manifest::Release::verify(std::move(bytes), *settings_.link.channel);
  if (latest && (release.sequence() < latest->sequence() ||
                 (release.sequence() == latest->sequence() && !settings_.is_publisher)))
    return;
  if (!settings_.is_publisher) announce(release);
  settings_.on_release(release);
}

// No neighbour speaks for another, or fills the table.
void ChannelSession::on_report(PeerId from, protocol::ProgressReport report) {
  using status::ProgressTable;
  report = relay_.on_report(from, std::move(report));
  if (report.empty()) return;
  const Instant now = host_.now();
  const NodeId source = neighbours().connection(from)->info().name.node;
  if (followers_.size() >= ProgressTable::kMaxFromOneSource)
    std::erase_if(followers_, [now](const auto& entry) { return entry.second.is_silent(now); });
  std::size_t introduced =
      std::ranges::count(followers_, source, [](const auto& entry) { return entry.second.source; });
  for (const protocol::Progress& progress : report) {
    if (!progress.rollout || (progress.node != source && neighbours().is_connected_to(progress.node)))
      continue;
    if (const auto known = followers_.find(progress.node); known != followers_.end()) {
      known->second = {progress, now, known->second.source};
    } else if (followers_.size() < ProgressTable::kMaxEntries &&
               introduced++ < ProgressTable::kMaxFromOneSource) {
      followers_[progress.node] = {progress, now, source};
    }
  }
}

void ChannelSession::report_if_changed() {
  if (!settings_.own_rollout || !relay_.has_route()) return;
  const protocol::Rollout rollout = settings_.own_rollout();
  if (rollout == reported_ && host_.now() < next_report_) return;
  repeat_interval_ = rollout == reported_ ? std::min(2 * repeat_interval_, kRepeatInterval) : kFirstRepeat;
  reported_ = rollout;
  next_report_ = host_.now() + repeat_interval_;
  relay_.send({.node = host_.name().node, .rollout = rollout});
}

void ChannelSession::on_tick() { report_if_changed(); }

std::vector<HostPort> ChannelSession::neighbour_addresses() const {
  std::vector<HostPort> addresses;
  for (const PeerId peer : neighbours().peers()) {
    if (const Endpoint address = neighbours().connection(peer)->info().address(); address.is_shareable())
      addresses.push_back(address.host_port());
  }
  return addresses;
}

status::StallDiagnosis ChannelSession::stall_diagnosis() const {
  status::StallDiagnosis diagnosis =
      status::explain_wait({nullptr, nullptr, neighbours().peers().size(), neighbours().failures()});
  diagnosis.lacking = "a release";
  return diagnosis;
}

}  // namespace freshet::session
