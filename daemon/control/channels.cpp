#include "daemon/control/channels.hpp"

#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/control/report.hpp"

namespace freshet::control {
namespace {

using StoredChannel = proto::StoredShare::Channel;

// With these, a node that restarts finds the swarm even if the publisher is off and discovery is too.
constexpr std::size_t kPeersRemembered = 8;
constexpr Duration kRememberInterval = std::chrono::seconds(2);

std::vector<HostPort> remembered_peers(const StoredChannel& channel) {
  std::vector<HostPort> peers;
  for (const std::string& text : channel.peers()) {
    if (const std::optional<HostPort> peer = HostPort::parse(text)) peers.push_back(*peer);
  }
  return peers;
}

// True if they have changed.
bool take_peers(HostedShare& share) {
  if (share.channel->session == nullptr) return false;
  const std::vector<HostPort> known = remembered_peers(share.record.channel());
  std::vector<HostPort> peers = share.channel->session->neighbour_addresses();
  for (const HostPort& peer : known) {
    if (std::ranges::count(peers, peer) == 0) peers.push_back(peer);
  }
  peers.resize(std::min(peers.size(), kPeersRemembered));
  if (std::ranges::is_permutation(peers, known)) return false;
  share.record.mutable_channel()->clear_peers();
  for (const HostPort& peer : peers) share.record.mutable_channel()->add_peers(peer.text());
  return true;
}

protocol::Rollout rollout_of(const HostedShare& share) {
  const proto::Share report = report_share(share, false);
  const bool is_sound = share.is_whole() && !share.awaits_channel();
  return {share.record.channel().current_sequence(),
          is_sound ? protocol::content_tag(share.link->ticket.content_id) : 0, report.bytes(),
          report.total_bytes(), report.problem()};
}

}  // namespace

manifest::Link link_to_release(const manifest::Link& channel, const manifest::Release& release,
                               std::span<const HostPort> peers) {
  manifest::Link link{release.facts().ticket, channel.name.empty() ? release.facts().name : channel.name,
                      channel.hints};
  for (const HostPort& peer : peers.first(std::min(peers.size(), kPeersRemembered))) {
    if (link.hints.size() < manifest::kMaxLinkHints && std::ranges::count(link.hints, peer) == 0)
      link.hints.push_back(peer);
  }
  return link;
}

Channels::Channels(session::Node& node, storage::StateFolder state, Shares& shares, ShareManager& manager)
    : node_(node), state_(std::move(state)), shares_(shares), manager_(manager), timer_(node.loop(), [this] {
        remember_peers();
      }) {}

Channels::~Channels() {
  manager_.admin().stop();
  for (auto& [number, stop] : erasing_) stop.request_stop();
  for (const auto& [number, session] : sessions_) shares_.at(number).channel->session = nullptr;
}

void Channels::advance_soon(std::uint64_t number) {
  manager_.later([this, number] { advance(number); });
}

HostedShare Channels::look_at(std::uint64_t number) {
  return manager_.admin().on_loop([&] { return shares_.at(number); });
}

void Channels::advance(std::uint64_t number) {
  const bool is_active = manager_.admin().on_loop([&] {
    HostedShare* share = shares_.find(number);
    if (share == nullptr || !share->channel || share->record.is_paused()) return false;
    if (share->channel->session == nullptr) join(*share);
    manager_.hooks().run_if_due(*share);
    return true;
  });
  if (!is_active) return;
  const HostedShare share = look_at(number);
  try {
    share.is_origin() ? sign_if_due(share) : switch_if_due(share);
  } catch (const Error& error) {
    manager_.admin().on_loop([&] { fail(shares_.at(number), error.what()); });
  }
  if (share.is_origin()) return return_if_failed(look_at(number));
  adopt_if_due(look_at(number));
  erase_retired(look_at(number));
}

void Channels::fail(HostedShare& share, const std::string& failure) {
  (share.run ? share.run->fault : share.failure) = failure;
  manager_.report_failure(share, failure);
}

void Channels::join(HostedShare& share) {
  session::ChannelSettings settings{share.channel->link, share.channel->release, share.is_origin()};
  std::ranges::copy(remembered_peers(share.record.channel()), std::back_inserter(settings.link.hints));
  std::ranges::copy(node_.options().peers, std::back_inserter(settings.link.hints));
  settings.on_release = [this, &share](const manifest::Release& release) {
    std::optional<manifest::Release>& heard = share.channel->heard;
    if (!heard) advance_soon(share.number);
    if (!heard || release.sequence() > heard->sequence()) heard = release;
  };
  if (share.is_follower()) settings.own_rollout = [&share] { return rollout_of(share); };
  share.channel->session =
      (sessions_[share.number] = std::make_unique<session::ChannelSession>(node_, std::move(settings))).get();
  share.channel->joined = Clock::now();
  timer_.wake_by(Clock::now() + kRememberInterval);
}

void Channels::leave(std::uint64_t number) {
  manager_.admin().on_loop([&] {
    if (sessions_.erase(number) > 0) shares_.at(number).channel->session = nullptr;
  });
}

std::vector<HostPort> Channels::recent_peers(HostedShare& share) {
  take_peers(share);
  return remembered_peers(share.record.channel());
}

void Channels::remember_peers() {
  for (const auto& entry : sessions_) {
    if (take_peers(shares_.at(entry.first)))
      manager_.later([this, number = entry.first] { manager_.save(number); });
  }
  if (!sessions_.empty()) timer_.wake_by(Clock::now() + kRememberInterval);
}

}  // namespace freshet::control
