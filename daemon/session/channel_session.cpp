#include "daemon/session/channel_session.hpp"

#include "daemon/status/progress_table.hpp"

namespace freshet::session {
namespace {

constexpr Duration kChannelTick = std::chrono::seconds(1);
// A follower repeats its report, so that one which was lost on the way, or has stopped, is noticed.
constexpr Duration kRepeatInterval = std::chrono::seconds(10);
constexpr Duration kSilentAfter = 3 * kRepeatInterval;

}  // namespace

bool ChannelSession::Follower::is_silent(Instant now) const { return now - heard > kSilentAfter; }

ChannelSession::ChannelSession(net::Host& host, ChannelSettings settings)
    : host_(host),
      settings_(std::move(settings)),
      neighbours_(host, std::identity{}, settings_.link.ticket, settings_.link.hints, *this),
      relay_(host, neighbours_, settings_.is_publisher,
             [this] {
               reported_.reset();
               timer_->wake_soon();
             }),
      timer_(host.make_timer([this] { tick(); })) {
  timer_->wake_soon();
}

void ChannelSession::announce(const manifest::Release& release) {
  settings_.latest = release;
  for (const PeerId peer : neighbours_.peers())
    neighbours_.send(peer, protocol::SignedRelease{release.bytes()});
}

// The release goes first, so whoever learns of a route to the publisher has the latest.
void ChannelSession::on_joined(PeerId peer) {
  if (settings_.latest) neighbours_.send(peer, protocol::SignedRelease{settings_.latest->bytes()});
  relay_.on_joined(peer);
}

void ChannelSession::on_control(PeerId peer, protocol::Control message) {
  if (neighbours_.connection(peer) == nullptr) return;
  if (auto* release = std::get_if<protocol::SignedRelease>(&message))
    return on_release(std::move(release->bytes));
  if (auto* report = std::get_if<protocol::ProgressReport>(&message))
    return on_report(peer, std::move(*report));
  if (const auto* request = std::get_if<protocol::WatchRequest>(&message))
    return relay_.on_watch(peer, *request);
  if (const auto* list = std::get_if<protocol::PeerList>(&message))
    return neighbours_.on_peer_list(peer, *list);
  if (std::holds_alternative<protocol::PeerRequest>(message)) neighbours_.on_peer_request(peer);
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

void ChannelSession::on_report(PeerId from, protocol::ProgressReport report) {
  const Instant now = host_.now();
  if (followers_.size() >= status::ProgressTable::kMaxEntries)
    std::erase_if(followers_, [now](const auto& entry) { return entry.second.is_silent(now); });
  for (const protocol::Progress& progress : relay_.on_report(from, std::move(report))) {
    if (progress.rollout &&
        (followers_.size() < status::ProgressTable::kMaxEntries || followers_.contains(progress.node)))
      followers_[progress.node] = {progress, now};
  }
}

void ChannelSession::report_if_changed() {
  if (!settings_.own_rollout || !relay_.has_route()) return;
  const protocol::Rollout rollout = settings_.own_rollout();
  if (rollout == reported_ && host_.now() < next_report_) return;
  reported_ = rollout;
  next_report_ = host_.now() + kRepeatInterval;
  relay_.send({.node = host_.name().node, .rollout = rollout});
}

void ChannelSession::tick() {
  // Any neighbour may bring the next release. So each counts as giving, and none is replaced for being idle.
  for (const PeerId peer : neighbours_.peers()) neighbours_.note_received(peer, 0);
  report_if_changed();
  timer_->wake_by(host_.now() + kChannelTick);
}

std::vector<HostPort> ChannelSession::neighbour_addresses() const {
  std::vector<HostPort> addresses;
  for (const PeerId peer : neighbours_.peers()) {
    if (const Endpoint address = neighbours_.connection(peer)->info().address(); address.is_shareable())
      addresses.push_back(address.host_port());
  }
  return addresses;
}

status::StallDiagnosis ChannelSession::stall_diagnosis() const {
  status::StallDiagnosis diagnosis =
      status::explain_wait({nullptr, nullptr, neighbours_.peers().size(), neighbours_.failures()});
  diagnosis.lacking = "a release";
  return diagnosis;
}

}  // namespace freshet::session
