#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "daemon/swarm/check_queue.hpp"
#include "daemon/swarm/config.hpp"
#include "daemon/swarm/downlink.hpp"

namespace freshet::swarm {

// The receiving half of the engine: which offers to accept, and each packet's way from its payload's
// arrival, through its digest and its check, into the inventory.
class Intake {
 public:
  // How the rest of the engine hears of it.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void act(Action action) = 0;
    virtual void answer(PeerId peer, Answer answer, bool is_urgent) = 0;
    virtual void send_receipt(PeerId peer) = 0;
    virtual void on_claim_changed(Generation generation, bool reopened) = 0;
    virtual void on_stock_grown(Generation generation) = 0;
    virtual void on_good_packet_from(PeerId peer) = 0;
    virtual void on_credible_offer_from(PeerId peer) = 0;
    virtual void on_mixable_from(PeerId peer, Generation generation) = 0;
    virtual void on_deposit_stored(PeerId seed, OfferId offer) = 0;
    virtual void on_pollution(const NodeId& sender) = 0;
  };

  Intake(const manifest::Geometry& geometry, Inventory& inventory, const Config& config, Counters& counters,
         Listener& listener, Rng& rng);

  void add_peer(PeerId peer, const NodeId& node);
  void remove_peer(Instant now, PeerId peer);
  // Drops what has come from the node and still waits for its check.
  void reject_waiting(const NodeId& node);

  // These three throw InvalidData for what no honest peer does.
  void on_offer(Instant now, PeerId peer, Offer offer);
  void on_retraction(Instant now, PeerId peer, OfferId offer);
  void on_record_start(PeerId peer, OfferId offer, std::size_t payload_bytes);

  [[nodiscard]] std::optional<BlockIndex> awaited_block(PeerId peer, OfferId offer) const;
  void on_payload(Instant now, PeerId peer, OfferId offer, PayloadRef payload,
                  std::optional<bool> digest_matched);
  void on_stored(Instant now, PacketId packet, bool digest_matched);
  void on_checked(Instant now, std::span<const Checked> results);
  void restore(StoredPacket packet);
  void on_decoded(Generation generation, bool digests_matched);

  void set_budget(std::size_t bytes);
  void set_lag(std::size_t lag) { downlink_.set_lag(lag); }

  // Lapses promises, answers offers and starts checks.
  void advance(Instant now);
  [[nodiscard]] Instant deadline(Instant now) const;
  [[nodiscard]] const Downlink& downlink() const { return downlink_; }
  [[nodiscard]] bool is_idle() const { return unchecked_ == 0 && decodes_ == 0; }

 private:
  using Giver = Downlink::Giver;

  // A packet whose payload is here.
  struct Arrival {
    PeerId peer;
    NodeId node;
    Generation generation;
    std::optional<std::size_t> source;
    PayloadRef payload;  // Only while its digest is taken.
    bool digest_matched = false;
    std::optional<OfferId> deposit;
  };

  void lapse_promises(Instant now);
  void refuse_useless_offers();
  void answer_offers(Instant now);
  void answer(Instant now, PeerId peer, Offer offer);
  void refuse(PeerId peer, const Offer& offer);
  void start_checks(Instant now);
  [[nodiscard]] bool has_memory() const { return unchecked_ < max_unchecked_ && decodes_ <= max_decodes_; }
  [[nodiscard]] std::size_t most_promises() const { return max_unchecked_ * 3 / 4; }
  bool accept(Promises::Promise& promise, bool from_stranger);
  [[nodiscard]] PacketVector expand(Offer& offer) const;
  void queue_check(Instant now, PacketId packet, Coefficients vector, PayloadRef payload);
  void apply_verdict(const Checked& result);
  void on_mixable(Generation generation);
  void settle(PeerId peer, bool good);
  void cancel(const Promises::Promise& promise);
  void release(Generation generation, PacketId packet);

  manifest::Geometry geometry_;
  Inventory& inventory_;
  Config config_;
  Counters& counters_;
  Listener& listener_;
  std::size_t max_unchecked_ = 0;
  std::size_t max_decodes_ = 0;
  CheckQueue checks_;
  Downlink downlink_;
  std::unordered_map<PacketId, Arrival> arrivals_;
  std::size_t unchecked_ = 0;  // Claimed, and without a verdict yet.
  std::size_t storing_ = 0;
  std::size_t decodes_ = 0;
  std::uint64_t packets_numbered_ = 0;
  std::uint64_t offers_swept_at_ = 0;
  bool has_useless_offers_ = false;
  bool in_endgame_ = false;  // Every packet has been promised.
};

}  // namespace freshet::swarm
