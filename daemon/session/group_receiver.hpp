#pragma once

#include "daemon/dataplane/jobs.hpp"
#include "daemon/multicast/listener.hpp"
#include "daemon/multicast/rate_control.hpp"
#include "daemon/multicast/source_choice.hpp"
#include "daemon/peers/peer_manager.hpp"
#include "daemon/status/share_status.hpp"
#include "daemon/swarm/engine.hpp"

namespace freshet::session {

// A fetcher's multicast: joins a group that a neighbour invites it to, gives the engine the blocks that come,
// reports to the sender if that is a neighbour, and leaves a group that does more harm than good. For the
// network thread only.
class GroupReceiver {
 public:
  // `on_news` asks for a call of advance.
  GroupReceiver(net::Host& host, const manifest::Ticket& ticket, peers::PeerManager& neighbours,
                dataplane::Jobs& jobs, std::function<void()> on_news);

  void on_invite(PeerId peer, const protocol::GroupInvite& invite);
  void on_left(PeerId peer);

  // Returns when to call again.
  Instant advance(swarm::Engine& engine, const manifest::Geometry& geometry, std::size_t memory_bytes);
  void leave(std::string_view reason);

  [[nodiscard]] std::optional<status::MulticastStatus> status() const;
  [[nodiscard]] std::optional<double> loss() const;  // While datagrams come.
  [[nodiscard]] Instant last_block() const { return last_block_; }

 private:
  struct Membership {
    protocol::GroupStream stream;
    std::uint32_t interface = 0;
    multicast::Layout layout;
    std::shared_ptr<multicast::Listener> listener;
    std::unique_ptr<net::GroupHandle> socket;
    Instant joined{};
    swarm::Counters at_join;
    multicast::SourceChoice choice;
    multicast::Assembler::Counts counts;  // At the last review.
    multicast::LossAverage loss{4000};
    Instant reviewed{};
    Instant reported{};
    std::uint64_t reported_sequence = 0;
    std::set<PeerId> told;  // Those that know of the stream, and that we listen if they send it.
    bool is_repairing = false;
    std::optional<std::uint64_t> blocks_at_call;  // That the group had given when we last dialled its sender.
  };

  void join_next(const swarm::Engine& engine, const manifest::Geometry& geometry, std::size_t memory_bytes);
  void hand_over(swarm::Engine& engine);
  void start_repairs(const swarm::Engine& engine);
  void review(swarm::Engine& engine);
  void report(std::vector<protocol::RepairNeed> needs);
  void pass_invitation_on();
  void call_sender(std::uint64_t blocks_given, std::uint64_t blocks_lacked);
  [[nodiscard]] bool is_heard() const;
  void send_to_senders(const protocol::GroupReport& report) const;
  void distrust();

  net::Host& host_;
  manifest::Ticket ticket_;
  peers::PeerManager& neighbours_;
  dataplane::Jobs& jobs_;
  std::function<void()> on_news_;
  std::map<PeerId, protocol::GroupInvite> invites_;
  PeerId last_inviter_{};
  std::optional<protocol::GroupStream> named_stream_;  // Its sender is at an address of the link or the user.
  std::optional<Membership> membership_;
  Instant next_join_{};
  Duration join_backoff_{};
  Duration grace_ = std::chrono::milliseconds(500);  // For the first group only, since anyone may invite.
  std::uint64_t blocks_counted_ = 0;
  Instant last_block_{};
  std::uint64_t call_delay_ = host_.make_rng().below(1000);  // In thousandths of the longest.
  Meter received_;
  double last_loss_ = 0;
  bool was_invited_ = false;
  bool has_met_forgery_ = false;
};

}  // namespace freshet::session
