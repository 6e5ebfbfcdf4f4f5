#pragma once

#include "daemon/swarm/handout.hpp"

namespace freshet::swarm {

// The sending half of the engine: the offers that stand at each neighbour, until their payloads have left.
class Supply final : private Handout::Desk {
 public:
  struct Made {
    PeerId peer;
    Offer offer;
    bool is_urgent;  // The neighbour may be able to get it nowhere else.
  };

  Supply(const manifest::Manifest& manifest, const Inventory& inventory, const Config& config, Rng& rng);

  void add_peer(PeerId peer, const NodeId& node);
  void remove_peer(PeerId peer);

  void on_generations_ready(std::uint32_t first, std::uint32_t end);
  // We hold more of this generation than before.
  void on_stock_grown(Generation generation);
  void on_helpful(PeerId peer);
  // A checked packet from this peer is in both our spans.
  void on_received(PeerId peer, Generation generation);

  // These two throw InvalidData for what no honest peer says. An accepted offer is returned, to be sent.
  std::optional<Transmit> on_answer(Instant now, PeerId peer, const Answer& answer);
  void on_claims(Instant now, PeerId peer, const Update& update);

  // An accepted offer has gone into the socket, or will not be sent after all.
  void on_sent(Instant now, PeerId peer, OfferId offer);
  void on_retracted(PeerId peer, OfferId offer);

  void set_uplink_underused(bool underused) {
    if (handout_) handout_->set_uplink_underused(underused);
  }

  void set_budget(std::size_t bytes) { max_open_offers_ = bytes / geometry_.coded_bytes(); }

  // Fills the windows, with at most this many offers.
  std::vector<Made> make_offers(Instant now, std::size_t most);

  [[nodiscard]] Instant deadline() const {
    return std::min(next_stall_, handout_ ? handout_->deadline() : kNever);
  }
  [[nodiscard]] std::optional<Safety> safety() const { return handout_ ? handout_->safety() : std::nullopt; }
  // The blocks that a third of the neighbours hold, at least.
  [[nodiscard]] std::uint64_t usual_holding() const;
  // From acceptance to the socket, smoothed.
  [[nodiscard]] Duration upload_time() const { return upload_time_; }
  [[nodiscard]] std::uint64_t blocks_held_by(PeerId peer) const {
    return takers_.at(peer).view.blocks_held();
  }
  [[nodiscard]] bool is_complete(PeerId peer) const { return takers_.at(peer).view.is_complete(); }

 private:
  // One call of make_offers.
  struct Round {
    Instant now{};
    std::size_t most = 0;
    std::vector<Made> made;
  };

  struct Load {
    bool is_backlogged;
    bool shuns_debtors;
  };

  Load measure_load();
  void measure_usual_send_time();
  [[nodiscard]] bool has_room_for(PeerId peer) const override;
  OfferId offer(PeerId peer, const Choice& choice, OfferKind kind) override;
  void offer_spares(std::vector<PeerId> peers, std::uint32_t end) override {
    fill_windows(std::move(peers), end, OfferKind::kSpare);
  }
  void fill_windows(std::vector<PeerId> in_turn, std::uint32_t end, OfferKind kind);

  manifest::Geometry geometry_;
  const Inventory& inventory_;
  std::size_t max_open_offers_;
  Takers takers_;
  Chooser chooser_;
  std::optional<Handout> handout_;  // For a seed.
  Round round_;
  std::size_t open_offers_ = 0;
  Duration upload_time_{};
  Duration usual_send_time_{};  // The takers' median.
  Instant next_stall_ = kNever;
  PeerId last_served_{};
};

}  // namespace freshet::swarm
