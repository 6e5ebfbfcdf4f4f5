#pragma once

#include "daemon/swarm/chooser.hpp"
#include "daemon/swarm/flow.hpp"
#include "daemon/swarm/placement.hpp"
#include "daemon/swarm/safekeeping.hpp"

namespace freshet::swarm {

// What a seed gives before anything else, and to whom: first copies or, if it wants to leave, deposits. It
// paces them by receipts, so that its uplink is always busy and its queue short.
class Handout {
 public:
  // Where offers are made.
  class Desk {
   public:
    virtual ~Desk() = default;
    [[nodiscard]] virtual bool has_room_for(PeerId peer) const = 0;
    virtual OfferId offer(PeerId peer, const Choice& choice, OfferKind kind) = 0;
    // Of generations before `end`.
    virtual void offer_spares(std::vector<PeerId> peers, std::uint32_t end) = 0;
  };

  Handout(const manifest::Manifest& manifest, const Inventory& inventory, const Takers& takers,
          Chooser& chooser, const Config& config, Rng& rng);

  void add_taker(PeerId peer, const NodeId& node);
  void remove_taker(PeerId peer);
  void on_generations_ready(std::uint32_t first, std::uint32_t end) {
    placement_.add_generations(first, end);
  }
  void set_uplink_underused(bool underused) { is_uplink_underused_ = underused; }

  void on_answer(Instant now, PeerId peer, const Answer& answer, const OpenOffer& offer);
  void on_sent(Instant now, PeerId peer);
  void on_retracted(PeerId peer, OfferId offer);
  void on_progress(Instant now, Generation generation) { placement_.on_progress(now, generation); }
  // After the update has been applied to the neighbour's view.
  void on_report(Instant now, PeerId peer, const Update& update);

  void make_offers(Instant now, std::vector<PeerId> in_need, Desk& desk);
  [[nodiscard]] Instant deadline() const;
  [[nodiscard]] std::optional<Safety> safety() const;

 private:
  struct Receipts {
    std::size_t awaited = 0;
    std::size_t early = 0;
  };

  void match_receipts(Instant now, PeerId peer);
  [[nodiscard]] std::size_t extra_window() const;
  std::vector<PeerId> offer_first_copies(Instant now, std::vector<PeerId> takers, Desk& desk);
  std::optional<Choice> choose_first_copy(Instant now, const Taker& taker);
  void offer_deposits(Instant now, std::vector<PeerId> takers, Desk& desk);

  manifest::Geometry geometry_;
  const Inventory& inventory_;
  const Takers& takers_;
  Chooser& chooser_;
  Placement placement_;
  std::optional<DurabilityPlanner> durability_;
  Flow uplink_;
  std::map<PeerId, Receipts> receipts_;
  bool is_uplink_underused_ = false;
  std::uint32_t newest_issued_ = 0;
  std::uint64_t next_point_ = 0;  // From a random start, so that two seeds' deposits differ.
};

}  // namespace freshet::swarm
