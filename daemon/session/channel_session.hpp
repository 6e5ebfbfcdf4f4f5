#pragma once

#include "daemon/manifest/release.hpp"
#include "daemon/session/gossip.hpp"
#include "daemon/status/report_relay.hpp"
#include "daemon/status/stall_diagnosis.hpp"

namespace freshet::session {

struct ChannelSettings {
  manifest::Link link;  // With all the hints that there are.
  std::optional<manifest::Release> latest;
  bool is_publisher = false;
  // A follower hears of each release that is higher than its latest, and has then passed it on. A publisher
  // hears of any other that is not lower than its own, and passes on none of those.
  std::function<void(const manifest::Release&)> on_release;
  std::function<protocol::Rollout()> own_rollout;  // Null for a node that does not follow.
};

// One channel on one node. Its swarm carries no blocks: releases flood it, and the followers' reports go to
// the publisher. For the network thread only.
class ChannelSession final : private Gossip {
 public:
  struct Follower {
    protocol::Progress progress;  // It has a rollout.
    Instant heard{};
    NodeId source;  // The neighbour that first told of it.

    // It may have been switched off, or have left the channel.
    [[nodiscard]] bool is_silent(Instant now) const;
  };

  ChannelSession(net::Host& host, ChannelSettings settings);

  void announce(const manifest::Release& release);
  void report_if_changed();

  [[nodiscard]] bool reaches_publisher() const { return relay_.has_route(); }
  [[nodiscard]] bool is_dialing() const { return neighbours().is_dialing(); }
  [[nodiscard]] std::vector<HostPort> neighbour_addresses() const;
  [[nodiscard]] const std::map<NodeId, Follower>& followers() const {
    return followers_;
  }  // At the publisher.
  [[nodiscard]] status::StallDiagnosis stall_diagnosis() const;  // While it knows no release.

 private:
  void on_joined(PeerId peer) override;
  void on_left(PeerId peer, const net::PeerInfo& /*info*/) override { relay_.on_left(peer); }
  void on_message(PeerId peer, protocol::Control message) override;
  void on_tick() override;

  void on_release(Bytes bytes);
  void on_report(PeerId from, protocol::ProgressReport report);

  net::Host& host_;
  ChannelSettings settings_;
  status::ReportRelay relay_;
  std::map<NodeId, Follower> followers_;
  std::optional<protocol::Rollout> reported_;
  Duration repeat_interval_{};
  Instant next_report_{};
};

}  // namespace freshet::session
