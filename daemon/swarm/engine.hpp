#pragma once

#include <set>

#include "daemon/swarm/confirmations.hpp"
#include "daemon/swarm/intake.hpp"
#include "daemon/swarm/outbox.hpp"
#include "daemon/swarm/supply.hpp"
#include "daemon/swarm/throttle.hpp"

namespace freshet::swarm {

// One peer's part in the swarm of one share. It has no socket, clock, thread or file: the same seed and
// events give the same actions. Report events with on_*, then call poll, and call it again by deadline().
// Time never runs backwards. Events of a peer that has been removed or banned are ignored.
class Engine final : private Intake::Listener {
 public:
  // The manifest outlives the engine, and may still be gaining pages.
  Engine(const manifest::Manifest& manifest, const Config& config, const Rng& rng,
         const Counters& so_far = {});

  // Packets of this many generations can now be checked and stored. The `found` blocks are in the store
  // already.
  void on_ready(std::uint32_t generations, const manifest::BlockSet& found = {});

  // Of a generation that is ready.
  void restore(StoredPacket packet) { intake_.restore(std::move(packet)); }

  // Once for each PeerId. The node must not be banned.
  void add_peer(Instant now, PeerId peer, const NodeId& node);
  void remove_peer(Instant now, PeerId peer);

  // These two throw InvalidData for what no honest peer does; the caller then removes that peer. A payload's
  // record is announced before any memory is set aside for it.
  void on_update(Instant now, PeerId peer, Update update);
  void on_record_start(PeerId peer, OfferId offer, std::size_t payload_bytes);

  // The source block that is awaited under this offer, if it is one. The driver may then admit the payload
  // unasked, and pass on whether it matched its digest.
  [[nodiscard]] std::optional<BlockIndex> awaited_block(PeerId peer, OfferId offer) const;
  void on_payload(Instant now, PeerId peer, OfferId offer, PayloadRef payload,
                  std::optional<bool> digest_matched = {});

  // A seed then offers spares beside its first copies.
  void set_uplink_underused(bool underused) { supply_.set_uplink_underused(underused); }

  // In place of those of the config.
  void set_budgets(std::size_t intake_bytes, std::size_t outflow_bytes) {
    intake_.set_budget(intake_bytes);
    supply_.set_budget(outflow_bytes);
  }

  // The results of actions.
  void on_transmitted(Instant now, PeerId peer, OfferId offer);
  void on_unreadable(Instant now, PeerId peer, OfferId offer, Generation generation,
                     const BlockMask& changed);
  void on_stored(Instant now, PacketId packet, bool digest_matched);
  void on_checked(Instant now, std::span<const Checked> results);
  void on_decoded(Instant now, Generation generation, bool digests_matched);
  void on_synced(Instant now);
  void on_committed() { awaits_commit_ = false; }

  [[nodiscard]] std::vector<Action> poll(Instant now);
  [[nodiscard]] Instant deadline() const;

  [[nodiscard]] const Counters& counters() const { return counters_; }
  [[nodiscard]] const Inventory& inventory() const { return inventory_; }
  // How many times further it is behind its neighbours than is usual. More neighbours might then help.
  [[nodiscard]] std::size_t lag() const {
    return std::max<std::size_t>(lag_, intake_.downlink().catch_up_window() > 0 ? 1 : 0);
  }
  [[nodiscard]] Duration usual_latency() const { return intake_.downlink().usual_latency(); }
  [[nodiscard]] std::optional<Safety> safety() const { return supply_.safety(); }
  [[nodiscard]] bool is_keeper() const { return confirmations_.was_asked(); }
  [[nodiscard]] bool owes_confirmation(PeerId peer) const {
    return confirmations_.owes(peer, inventory_.whole());
  }
  [[nodiscard]] bool has_peer(PeerId peer) const { return neighbours_.contains(peer); }
  [[nodiscard]] std::uint64_t blocks_held_by(PeerId peer) const { return supply_.blocks_held_by(peer); }
  [[nodiscard]] bool peer_is_complete(PeerId peer) const {
    return has_peer(peer) && supply_.is_complete(peer);
  }

 private:
  struct Neighbour {
    NodeId node;
    Outbox outbox;
    Instant last_gave{};
    Instant thanked_until{};  // To this neighbour, if it is a seed.
  };

  void act(Action action) override { actions_.push_back(std::move(action)); }
  void answer(PeerId peer, Answer answer, bool is_urgent) override {
    neighbours_.at(peer).outbox.add(now_, answer, is_urgent);
  }
  void send_receipt(PeerId peer) override { neighbours_.at(peer).outbox.add_receipt(now_); }
  void on_claim_changed(Generation generation, bool reopened) override;
  void on_stock_grown(Generation generation) override { supply_.on_stock_grown(generation); }
  void on_good_packet_from(PeerId peer) override;
  void on_credible_offer_from(PeerId peer) override { supply_.on_helpful(peer); }
  void on_mixable_from(PeerId peer, Generation generation) override { supply_.on_received(peer, generation); }
  void on_deposit_stored(PeerId seed, OfferId offer) override {
    confirmations_.on_deposit_stored(seed, offer);
  }
  void on_pollution(const NodeId& sender) override { polluters_.insert(sender); }

  void ban(const NodeId& node);
  void retract(PeerId peer, OfferId offer);
  void watch_for_stall();
  void measure_lag();
  std::vector<std::uint32_t> take_thanks(Neighbour& seed);
  void offer_and_transmit();
  [[nodiscard]] std::chrono::milliseconds upload_time() const;
  [[nodiscard]] bool wants_nothing() const { return holds_everything_ || inventory_.is_complete(); }

  manifest::Geometry geometry_;
  bool holds_everything_;
  bool awaits_commit_;
  bool wants_confirmations_;
  Rng rng_;
  Counters counters_;
  Inventory inventory_;
  Intake intake_;
  Supply supply_;
  Throttle throttle_;
  Confirmations confirmations_;
  PeerMap<Neighbour> neighbours_;
  std::set<NodeId> polluters_;  // Found in the batch at hand.
  std::vector<Action> actions_;
  Instant now_{};
  Instant stalled_at_ = kNever;
  Instant lag_measured_{};
  std::uint64_t starting_gap_ = std::numeric_limits<std::uint64_t>::max();
  std::size_t lag_ = 0;
  bool started_ = false;
  bool finished_ = false;
};

}  // namespace freshet::swarm
