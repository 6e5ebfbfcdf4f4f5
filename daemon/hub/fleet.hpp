#pragma once

#include "daemon/base/file.hpp"
#include "daemon/hub/offer.hpp"
#include "daemon/session/gossip.hpp"

namespace freshet::hub {

// From the file of --fleet-key. Throws Error if that is too short to be a secret.
manifest::Ticket read_fleet_key(const Path& file);

// The nodes that have one fleet key. They flood who would supply each file, and who does. Nothing that they
// say is trusted with more than time: a file counts only once it matches the origin's listing. For the
// network thread only.
class Fleet final : private session::Gossip {
 public:
  // The lowest wins. A node that holds the file comes before any that would have to import it, and the rest
  // is a hash of node and file, which spreads the files over the nodes.
  using Rank = std::pair<bool, Digest>;
  static Rank rank_of(const NodeId& node, const Digest& key, bool is_holder);

  struct Offer : OfferFacts {
    [[nodiscard]] Rank rank() const { return rank_of(node, key, is_holder); }
    [[nodiscard]] bool is_alive(Instant now) const;

    Instant first_heard{};
    Instant heard{};
  };
  using OfferRef = std::shared_ptr<Offer>;

  struct Bid {
    NodeId node;
    Rank rank;
    std::uint64_t nonce = 0;
    Instant heard{};
  };

  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_wanted(const Digest& key) = 0;
    virtual void on_offer_changed(const Digest& key) = 0;
    virtual void on_listing_wanted(const Digest& key) = 0;  // It may answer with pass_listing.
  };

  Fleet(net::Host& host, const manifest::Ticket& ticket, std::span<const HostPort> hints, Listener& listener);

  [[nodiscard]] std::size_t peer_count() const { return neighbours().peers().size(); }
  [[nodiscard]] Instant ready_at() const;  // By when it has had time to find its peers.
  [[nodiscard]] manifest::Ticket ticket_of(const Offer& offer, std::size_t piece) const;

  void bid(const Digest& key, bool is_holder);
  [[nodiscard]] const Bid* best_bid(const Digest& key) const;                // Null if none is recent.
  [[nodiscard]] std::vector<OfferRef> live_offers(const Digest& key) const;  // Of other nodes.

  OfferRef open_offer(const Digest& key, std::uint64_t size, bool is_holder);
  void add_piece(Offer& own, std::uint64_t end, const Digest& content_id);
  void end_offer(Offer& own);

  // For when the origin is down. `on_listing` is called at most once.
  void ask_for_listing(const Digest& key, std::function<void(const std::string&)> on_listing);
  void pass_listing(const Digest& key, const std::string& listing);

 private:
  struct Query {
    Instant asked{};
    std::set<PeerId> peers;
    std::vector<std::function<void(const std::string&)>> own;
  };

  void on_joined(PeerId peer) override;
  void on_left(PeerId /*peer*/, const net::PeerInfo& /*info*/) override {}
  void on_message(PeerId peer, protocol::Control message) override;
  void on_tick() override;

  bool take_bid(const Digest& key, const proto::FleetMessage::Bid& bid);
  void on_offer(PeerId peer, const Digest& key, const proto::FleetMessage::Offer& news);
  Query* join_query(const Digest& key, std::optional<PeerId> from);
  void announce(Offer& own, std::size_t first_piece);

  net::Host& host_;
  manifest::Secret secret_;
  Listener& listener_;
  Instant started_;
  std::map<Digest, Bid> bids_;
  std::map<std::pair<Digest, std::uint64_t>, OfferRef> offers_;
  std::size_t pieces_ = 0;  // In all of them.
  std::map<Digest, Query> queries_;
};

}  // namespace freshet::hub
