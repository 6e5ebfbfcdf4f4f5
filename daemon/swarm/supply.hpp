#pragma once

#include <map>
#include <optional>

#include "daemon/swarm/config.hpp"
#include "daemon/swarm/inventory.hpp"
#include "daemon/swarm/peer_view.hpp"
#include "daemon/swarm/placement.hpp"
#include "daemon/swarm/send_window.hpp"

namespace freshet::swarm {

// The sending half of the engine: what to offer to whom.
class Supply {
 public:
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

  // An accepted offer has gone into the socket, or has been retracted.
  void close_offer(Instant now, PeerId peer, OfferId offer);

  // Fills every connection's window, taking turns.
  std::vector<std::pair<PeerId, Offer>> make_offers(Instant now);

  [[nodiscard]] Instant deadline() const { return placement_ ? placement_->deadline() : kNever; }
  [[nodiscard]] bool is_complete(PeerId peer) const { return takers_.at(peer).view.is_complete(); }

 private:
  struct Choice {
    Generation generation{};
    std::optional<std::size_t> source;  // Or else a combination.
    std::size_t holders = 0;            // Of that block among the neighbours, counted up to 3.
    bool from_quota = false;
  };

  struct OpenOffer {
    Choice choice;
    Recipe recipe;
    std::size_t mixable_rank = 0;
    Instant made{};
    bool accepted = false;
  };

  struct Taker {
    PeerView view;
    GenerationSet candidates;  // Where an offer may be worth making; pruned as they are tried.
    std::map<OfferId, OpenOffer> open;
    SendWindow window;
    std::uint32_t offers_made = 0;
  };

  std::optional<Offer> make_offer(Instant now, Taker& taker);
  std::optional<Choice> choose(Instant now, Taker& taker);
  std::optional<Choice> choose_in(const Taker& taker, Generation generation);
  Choice rarest_source(Generation generation, const BlockMask& useful);
  OfferedVector compose(const Choice& choice, const Stock& stock, Recipe& recipe);
  [[nodiscard]] std::size_t unspread_packets(Generation generation) const;

  const share::Manifest& manifest_;
  const Inventory& inventory_;
  Coding coding_;
  std::size_t max_open_offers_;
  Rng& rng_;
  std::optional<Placement> placement_;
  std::map<PeerId, Taker> takers_;
  std::size_t open_offers_ = 0;
};

}  // namespace freshet::swarm
