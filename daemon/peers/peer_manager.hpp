#pragma once

#include <deque>
#include <set>

#include "daemon/base/meter.hpp"
#include "daemon/base/peer_map.hpp"
#include "daemon/peers/peer_finder.hpp"
#include "daemon/peers/zone_links.hpp"

namespace freshet::peers {

// Far more than a peer dials, which leaves room for newcomers.
inline constexpr std::size_t kMaxNeighbours = 40;

// Keeps a share connected to a bounded set of peers: dialling, peer exchange, duplicates and bans.
class PeerManager {
 public:
  // What a connection is good for.
  enum class Use {
    kPackets,
    kPresence,  // Both are whole, but a seed counts its peers.
    kNone,
  };

  class Listener : public net::Connection::Handler {
   public:
    virtual void on_joined(PeerId peer) = 0;
    virtual void on_guest(net::Connection& /*guest*/) {}  // It may be sent a message, but is not heard.
    virtual void on_left(PeerId peer, const net::PeerInfo& info) = 0;
    [[nodiscard]] virtual Use use_of(PeerId peer) const = 0;
    [[nodiscard]] virtual Duration usual_latency() const = 0;  // Of a packet, from request to arrival.
    [[nodiscard]] virtual bool is_slow(PeerId /*peer*/) const {
      return false;
    }  // Its packets take far longer.
  };

  using Wrap = std::function<net::ConnectionRef(net::ConnectionRef)>;

  // The listener must answer on_closed with drop.
  PeerManager(net::Host& host, Wrap wrap, const manifest::Ticket& ticket, std::span<const HostPort> hints,
              Listener& listener);
  PeerManager(const PeerManager&) = delete;
  PeerManager& operator=(const PeerManager&) = delete;
  ~PeerManager();

  [[nodiscard]] std::vector<PeerId> peers() const;
  [[nodiscard]] net::Connection* connection(PeerId peer) const;  // Null when it is no neighbour.
  [[nodiscard]] bool is_dialing() const { return addresses_.dialing() > 0; }
  void send(PeerId peer, const protocol::Control& message) const;

  [[nodiscard]] bool is_connected_to(const NodeId& node) const;
  // Another neighbour had its address when it came. On loopback, each process counts as a host.
  [[nodiscard]] bool shares_host(PeerId peer) const { return members_.at(peer).shares_host; }
  // We dialled it at an address that the link or the user named.
  [[nodiscard]] bool is_hint(PeerId peer) const { return members_.at(peer).origin == Origin::kHint; }
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  [[nodiscard]] const Traffic& traffic(PeerId peer) const { return members_.at(peer).traffic; }

  // When there is no room, a neighbour that has moved no payload for a while makes way for a newcomer.
  void note_sent(PeerId peer, std::size_t bytes);
  void note_idle(PeerId peer) { members_.at(peer).last_payload = {}; }  // It makes way at once.
  // If no other does, this one makes way for the next new host.
  void set_replaceable(PeerId peer) { replaceable_ = peer; }
  // Only a neighbour that gives counts towards those that we want.
  void note_received(PeerId peer, std::size_t bytes);

  // Payloads of a multicast group, which belong to no neighbour.
  void note_group_sent(std::size_t bytes);
  void note_group_received(std::size_t bytes);
  // For a second, every neighbour then counts as one that gives, or a whole room would keep dialling.
  void set_fed_by_group(bool is_fed) {
    fed_until_ = is_fed ? host_.now() + std::chrono::seconds(1) : Instant{};
  }
  // Once, even with neighbours enough.
  void dial_hints();

  void drop(PeerId peer, const std::string& reason);
  // False when it was banned already.
  bool ban(const NodeId& node);
  void lift_ban(const NodeId& node) { banned_.erase(node); }
  [[nodiscard]] bool is_banned(const NodeId& node) const { return banned_.contains(node); }

  void on_peer_request(PeerId peer) const { send(peer, list_for(peer)); }
  void on_peer_list(PeerId from, const protocol::PeerList& peers);

  // Finds out who serves the share at this address, if anybody does. The connection ends unless it is kept.
  using OnProbed = std::function<void(const std::optional<NodeId>&, const net::DialFailure&)>;
  void probe(const Endpoint& endpoint, bool keep, OnProbed on_probed);

  // A peer that wants nothing more stops looking for others, save those it was told of; they come to it.
  void set_seeking(bool is_seeking);

  [[nodiscard]] protocol::ZoneRole zone_role() const;

  // Why each peer that we were told of is not connected.
  [[nodiscard]] std::vector<net::DialFailure> failures() const { return finder_.failures(); }

 private:
  enum class Origin { kIncoming, kHint, kChoice };

  struct Member {
    net::ConnectionRef connection;
    protocol::PeerName name;
    protocol::ZoneId zone{};
    Instant leave_at = kNever;  // Set for a guest, who came when we were full and is only told of others.
    Instant last_payload{};
    Instant last_gave = last_payload;
    Traffic traffic;
    Origin origin = Origin::kIncoming;
    bool shares_host = false;
  };

  // From a peer that was whole when we were.
  struct Parting {
    Instant backoff_until{};
    Duration next_backoff{};
  };

  void adopt(net::ConnectionRef connection, Origin origin = Origin::kIncoming);
  void note_change();
  void drop_needless_links(const protocol::PeerList& dependable);
  [[nodiscard]] static ListedPeer listed(const Member& member) {
    return {member.name, member.connection->info().address(), member.zone};
  }
  [[nodiscard]] bool is_starving() const;
  [[nodiscard]] bool is_fed_by_group() const { return host_.now() < fed_until_; }
  [[nodiscard]] Instant giving_since() const;
  [[nodiscard]] protocol::PeerList dependable_neighbours() const;
  protocol::PeerList choose_dials(protocol::PeerList due, const protocol::PeerList& dialing,
                                  std::size_t room);
  [[nodiscard]] std::size_t givers(std::optional<protocol::ZoneId> zone = {}) const;
  [[nodiscard]] std::size_t weighted_givers() const;
  bool make_room(protocol::ZoneId zone);
  [[nodiscard]] bool has_neighbour_at(const Endpoint& address) const;
  bool displace_suspect(bool is_dialled);
  bool displace_by_lot(const Endpoint& address, protocol::ZoneId zone);
  bool displace(PeerId peer);
  void remember_guest(const ListedPeer& guest);
  [[nodiscard]] bool is_idle(PeerId peer) const;
  void note_parting(const protocol::PeerName& name);
  [[nodiscard]] bool is_unwanted(const protocol::PeerName& name) const;
  void let_go();
  void request_peers(bool only_other_zones);
  void maintain();
  [[nodiscard]] std::size_t dials_due(Instant now, std::size_t busy) const;
  void dial(const Endpoint& endpoint);
  [[nodiscard]] std::optional<PeerId> find(const protocol::PeerName& name) const;
  [[nodiscard]] protocol::PeerList list_for(PeerId peer) const;

  net::Host& host_;
  Wrap wrap_;
  manifest::Ticket ticket_;
  Listener& listener_;
  ListedPeer self_;
  AddressBook addresses_;
  PeerMap<Member> members_;
  std::deque<std::pair<Instant, protocol::ListedPeer>> recent_guests_;
  std::set<NodeId> banned_;
  std::map<protocol::PeerName, Parting> partings_;
  Traffic traffic_;
  std::uint64_t peers_numbered_ = 0;
  PeerId replaceable_{};
  bool seeking_ = true;
  bool is_gateway_ = true;
  Instant fed_until_{};
  Instant last_received_;
  Instant last_change_ = last_received_;
  Instant first_joined_ = kNever;
  Instant last_dial_{};
  Instant next_peer_request_{};
  mutable Rng rng_;
  Digest lot_key_ = rng_.next<Digest>();
  std::shared_ptr<const bool> alive_ = std::make_shared<const bool>();
  std::unique_ptr<net::Timer> timer_;
  PeerFinder finder_;
};

}  // namespace freshet::peers
