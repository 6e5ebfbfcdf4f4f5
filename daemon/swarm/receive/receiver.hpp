#pragma once

#include <map>

#include "daemon/swarm/receive/packet_picker.hpp"
#include "daemon/swarm/receive/verifier.hpp"
#include "daemon/swarm/throttle.hpp"

namespace freshet::swarm {

// The receiving half of the engine: whom to ask next, and each request until its payload has come.
class Receiver {
 public:
  Receiver(State& state, Verifier& verifier);

  void add_peer(PeerId peer);
  void remove_peer(PeerId peer);
  [[nodiscard]] PacketPicker& picker() { return picker_; }
  [[nodiscard]] const PacketPicker& picker() const { return picker_; }

  // These three throw InvalidData for what no honest peer does.
  void on_offer(PeerId peer, Offer offer);
  void on_reject(PeerId peer, RequestId id);
  void on_record_start(PeerId peer, RequestId id, std::size_t payload_bytes);

  [[nodiscard]] std::optional<BlockIndex> awaited_block(PeerId peer, RequestId id) const;
  void on_payload(PeerId peer, RequestId id, PayloadRef payload, std::optional<bool> digest_matched);

  // The block has come another way. A request for it no longer holds its place.
  void release_request_for(BlockIndex block);
  // Meanwhile it asks only for what is offered.
  void set_held(bool is_held) { is_held_ = is_held; }

  // Times requests out, and fills the windows with new ones.
  void advance();
  [[nodiscard]] Instant deadline() const;
  [[nodiscard]] Duration usual_latency() const { return flow_.usual_latency(); }
  [[nodiscard]] const RunSizer& runs() const { return flow_.runs(); }
  [[nodiscard]] bool is_slow(PeerId peer) const { return flow_.is_slow(peer); }
  [[nodiscard]] bool is_near(PeerId peer) const {
    return !picker_.is_distant(state_.neighbours.at(peer)) && !is_slow(peer);
  }

 private:
  using Purpose = PacketPicker::Purpose;

  struct OpenRequest {
    Verifier::Packet packet;
    Instant sent{};
    Purpose purpose = Purpose::kExchange;
    std::size_t ahead = 0;     // Requests that were open on its path when it was sent.
    bool is_claimed = false;   // It holds a place in the inventory. If not, its payload competes for one.
    bool is_overdue = false;   // Others may be asked instead, but a late payload is no offence.
    bool is_arriving = false;  // Its record has begun.
  };

  struct Arrival {
    Verifier::Packet packet;
    PayloadRef payload;
    std::optional<bool> digest_matched;
  };

  struct Uploader {
    std::map<RequestId, OpenRequest> open;
    std::vector<Arrival> run_so_far;  // Neighbours hear of a run only once it is whole, or late.
    std::deque<Offer> offers;
    std::uint32_t requests_made = 0;
    std::size_t overdue = 0;
    Instant last_request{};
    Duration spare_backoff{};
    Instant backed_off{};
    bool has_quick_spares = false;
  };

  [[nodiscard]] Duration timeout(Duration latency) const;
  [[nodiscard]] Instant overdue_at(PeerId peer, const OpenRequest& request) const;
  void time_out_requests();
  void reopen_released();
  [[nodiscard]] std::optional<PeerId> find_racer(PeerId slow, const OpenRequest& request) const;
  void race_late_requests();
  void give_up(PeerId peer, OpenRequest& request);
  OpenRequest close(PeerId peer, RequestId id);
  void measure(PeerId peer, const OpenRequest& request);
  void measure_lag();
  [[nodiscard]] bool is_within_run(PeerId peer) const;
  void end_run(PeerId peer);

  void decline(PeerId peer, OfferId offer);
  void decline_useless_offers();
  [[nodiscard]] bool may_pick(PeerId peer) const { return !is_held_ && picker_.has_candidates(peer); }
  [[nodiscard]] bool may_ask(PeerId peer) const;
  [[nodiscard]] Instant turn_of(PeerId peer) const;
  [[nodiscard]] Instant next_spare(PeerId peer) const;
  [[nodiscard]] bool may_spare(PeerId peer) const;
  bool ask(PeerId peer);
  bool answer_offer(PeerId peer);
  bool request_pick(PeerId peer, const PacketPicker::Pick& pick);
  bool request(PeerId peer, Verifier::Packet packet, decltype(Request::packet) name, Purpose purpose);

  State& state_;
  Verifier& verifier_;
  FlowControl flow_;
  Throttle throttle_;
  PacketPicker picker_;
  PeerMap<Uploader> uploaders_;
  Duration exchange_latency_{};  // Smoothed, over the packets of nearby peers.
  bool is_behind_ = false;       // Most nearby peers that are still fetching hold far more.
  bool is_held_ = false;
};

}  // namespace freshet::swarm
