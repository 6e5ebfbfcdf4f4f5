#pragma once

#include "daemon/swarm/chooser.hpp"
#include "daemon/swarm/flow.hpp"
#include "daemon/swarm/placement.hpp"

namespace freshet::swarm {

// The sending half of the engine: the offers that stand at each neighbour, until their payloads have left.
class Supply {
 public:
  struct Made {
    PeerId peer;
    Offer offer;
    bool is_urgent;  // The neighbour may be able to get it nowhere else.
  };

  Supply(const share::Manifest& manifest, const Inventory& inventory, const Config& config, Rng& rng);

  void add_peer(PeerId peer);
  void remove_peer(PeerId peer);

  void on_generations_ready(std::uint32_t first, std::uint32_t end);
  // We hold more of this generation than before.
  void on_stock_grown(Generation generation);
  // A checked packet from this peer is in both our spans.
  void on_received(PeerId peer, Generation generation);

  // These two throw InvalidData for what no honest peer says. An accepted offer is returned, to be sent.
  std::optional<Transmit> on_answer(Instant now, PeerId peer, const Answer& answer);
  void on_claims(Instant now, PeerId peer, const Update& update);

  // An accepted offer has gone into the socket, or will not be sent after all.
  void on_sent(Instant now, PeerId peer, OfferId offer);
  void on_retracted(PeerId peer, OfferId offer);

  void set_uplink_underused(bool underused) { is_uplink_underused_ = underused; }

  // Fills the windows, with at most this many offers.
  std::vector<Made> make_offers(Instant now, std::size_t most);

  [[nodiscard]] Instant deadline() const;
  // From acceptance to the socket, smoothed.
  [[nodiscard]] Duration upload_time() const { return upload_time_; }
  [[nodiscard]] bool is_complete(PeerId peer) const { return takers_.at(peer).view.is_complete(); }

 private:
  struct Seeding {
    Placement placement;
    Flow uplink;
  };

  void match_receipts(Instant now, PeerId peer, Taker& taker);
  std::vector<PeerId> hand_out_first_copies(Instant now, std::vector<PeerId> takers, std::size_t most,
                                            std::vector<Made>& offers);
  std::optional<Choice> choose_first_copy(Instant now, const Taker& taker);
  void fill_windows(Instant now, std::vector<PeerId> in_turn, std::uint32_t end, std::size_t most,
                    std::vector<Made>& offers);
  [[nodiscard]] bool fits_budget(const Taker& taker) const;
  Made make_offer(Instant now, PeerId peer, const Choice& choice, OfferKind kind);

  share::Geometry geometry_;
  const Inventory& inventory_;
  std::size_t max_open_offers_;
  Takers takers_;
  Chooser chooser_;
  std::optional<Seeding> seeding_;
  std::size_t open_offers_ = 0;
  Duration upload_time_{};
  bool is_uplink_underused_ = false;
  std::uint32_t newest_issued_ = 0;
  PeerId last_served_{};
};

}  // namespace freshet::swarm
