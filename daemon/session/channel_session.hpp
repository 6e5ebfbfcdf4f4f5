#pragma once

#include "daemon/manifest/release.hpp"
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
class ChannelSession final : private peers::PeerManager::Listener {
 public:
  struct Follower {
    protocol::Progress progress;  // It has a rollout.
    Instant heard{};

    // It may have been switched off, or have left the channel.
    [[nodiscard]] bool is_silent(Instant now) const;
  };

  ChannelSession(net::Host& host, ChannelSettings settings);

  void announce(const manifest::Release& release);
  void report_if_changed();

  [[nodiscard]] bool reaches_publisher() const { return relay_.has_route(); }
  [[nodiscard]] std::vector<HostPort> neighbour_addresses() const;
  [[nodiscard]] const std::map<NodeId, Follower>& followers() const {
    return followers_;
  }  // At the publisher.
  [[nodiscard]] status::StallDiagnosis stall_diagnosis() const;  // While it knows no release.

 private:
  void on_joined(PeerId peer) override;
  void on_left(PeerId peer, const net::PeerInfo& /*info*/) override { relay_.on_left(peer); }
  [[nodiscard]] peers::PeerManager::Use use_of(PeerId /*peer*/) const override {
    return peers::PeerManager::Use::kPackets;
  }
  [[nodiscard]] Duration usual_latency() const override { return {}; }
  void on_control(PeerId peer, protocol::Control message) override;
  void on_packet_sent(PeerId /*peer*/, RequestId /*request*/, std::size_t /*payload_bytes*/) override {}
  void on_packet_returned(PeerId /*peer*/, RequestId /*request*/, BlockIndex /*block*/) override {}
  void on_closed(PeerId peer, const std::string& reason) override { neighbours_.drop(peer, reason); }

  void on_release(Bytes bytes);
  void on_report(PeerId from, protocol::ProgressReport report);
  void tick();

  net::Host& host_;
  ChannelSettings settings_;
  peers::PeerManager neighbours_;
  status::ReportRelay relay_;
  std::map<NodeId, Follower> followers_;
  std::optional<protocol::Rollout> reported_;
  Instant next_report_{};
  std::unique_ptr<net::Timer> timer_;
};

}  // namespace freshet::session
