// The part of a peer manager that decides who gets a place among the neighbours, and who loses one.
#include "daemon/base/log.hpp"
#include "daemon/peers/peer_manager.hpp"

namespace freshet::peers {
namespace {

using namespace std::chrono_literals;

// With more, a peer's uplink has a long queue while its neighbours' are idle.
constexpr std::size_t kMaxGivers = 20;
// Those of a gateway: from upstream, and to downstream.
constexpr std::size_t kPlacesForOtherZones = 2 * kGateways;
constexpr Duration kIdleTime = 5s;

constexpr std::size_t kMaxGuests = 64;
constexpr Duration kGuestTime = 500ms;
constexpr std::size_t kMaxGuestsRemembered = 1024;
constexpr Duration kGuestMemory = 30s;

}  // namespace

bool PeerManager::is_idle(PeerId peer) const {
  return host_.now() - members_.at(peer).last_payload > kIdleTime;
}

// A few places are kept for other zones. Beyond those, their peers make way for those of our own. A gateway
// uses all its places, since it can drop a stand-in for another gateway only once that one is connected.
bool PeerManager::make_room(protocol::ZoneId zone) {
  std::vector<PeerId> neighbours = peers();
  const auto is_mate = [this](PeerId peer) { return members_.at(peer).zone == self_.zone; };
  const std::size_t outsiders = neighbours.size() - std::ranges::count_if(neighbours, is_mate);
  const bool has_kept_place =
      (is_gateway_ && outsiders > 0) || (zone != self_.zone && outsiders < kPlacesForOtherZones);
  if (neighbours.size() < kMaxNeighbours && (!seeking_ || has_kept_place || givers() < kMaxGivers))
    return true;
  const bool displaces = zone == self_.zone && outsiders > kPlacesForOtherZones;
  if (displaces) std::erase_if(neighbours, is_mate);
  const PeerId idlest =
      std::ranges::min(neighbours, {}, [this](PeerId peer) { return members_.at(peer).last_payload; });
  if (displaces) return displace(idlest);
  if (!is_idle(idlest)) return false;
  drop(idlest, "another needs its place");
  return true;
}

bool PeerManager::has_neighbour_at(const Endpoint& address) const {
  return !address.is_loopback() && std::ranges::any_of(members_, [&address](const auto& entry) {
    return entry.second.leave_at == kNever &&
           entry.second.connection->info().listener.address == address.address;
  });
}

// IDs cost nothing, and taking packets keeps one from being idle, so attackers could hold every place. A new
// host therefore displaces a further ID of another. A peer that we chose to dial also displaces one that only
// takes.
bool PeerManager::displace_suspect(bool is_dialled) {
  std::vector<PeerId> suspects = peers();
  const bool may_displace_takers = is_dialled && seeking_ && suspects.size() >= kMaxNeighbours;
  std::erase_if(suspects, [&, since = giving_since()](PeerId peer) {
    const Member& member = members_.at(peer);
    return member.last_gave > since || !(member.shares_host || may_displace_takers);
  });
  return !suspects.empty() && displace(std::ranges::min(
                                  suspects, {}, [this](PeerId peer) { return members_.at(peer).last_gave; }));
}

// A seed believes the majority of its neighbours, so they must be a fair sample of the hosts, whoever came
// first. Each address has a secret lot, and the lowest keep their places. Dialling again does not help.
bool PeerManager::displace_by_lot(const Endpoint& address, protocol::ZoneId zone) {
  const auto lot_of = [this](const Endpoint& host) { return hmac_sha256(lot_key_, host.address); };
  const auto lot_of_peer = [&](PeerId peer) { return lot_of(members_.at(peer).connection->info().listener); };
  std::vector<PeerId> rivals = peers();
  std::erase_if(rivals, [&](PeerId peer) { return members_.at(peer).zone != zone; });
  if (seeking_ || rivals.empty()) return false;
  const PeerId highest = std::ranges::max(rivals, {}, lot_of_peer);
  return lot_of(address) < lot_of_peer(highest) && displace(highest);
}

bool PeerManager::displace(PeerId peer) {
  if (!members_.contains(peer)) return false;
  remember_guest(listed(members_.at(peer)));
  drop(peer, "another needs its place");
  return true;
}

void PeerManager::adopt(net::ConnectionRef connection, Origin origin) {
  connection = wrap_(std::move(connection));
  const net::PeerInfo& info = connection->info();
  // When two peers dial each other, both ends keep the same connection: the one with the lower tag.
  const std::optional<PeerId> twin = find(info.name);
  if (info.name == host_.name() || banned_.contains(info.name.node) ||
      (twin && members_.at(*twin).connection->info().session_tag < info.session_tag)) {
    connection->close();
    return;
  }
  if (twin) drop(*twin, "it is connected twice");

  note_change();
  first_joined_ = std::min(first_joined_, host_.now());
  const PeerId peer{++peers_numbered_};
  const protocol::ZoneId zone = protocol::zone_id(info.zone);
  const bool shares_host = has_neighbour_at(info.listener);
  const bool has_place =
      make_room(zone) || (!shares_host && (displace_suspect(origin == Origin::kChoice) ||
                                           displace(replaceable_) || displace_by_lot(info.listener, zone)));
  const bool is_guest = !has_place;
  members_.add(peer,
               {connection, info.name, zone, is_guest ? host_.now() + kGuestTime : kNever, host_.now()});
  Member& member = members_.at(peer);
  member.origin = origin;
  member.shares_host = shares_host;
  if (shares_host) member.last_gave = {};
  connection->start(peer, listener_);
  connection->send_control(list_for(peer));
  if (is_guest) {
    remember_guest(listed(member));
    listener_.on_guest(*connection);
    // The oldest guest has long had its list.
    const auto is_a_guest = [](const auto& entry) { return entry.second.leave_at != kNever; };
    if (std::cmp_greater(std::ranges::count_if(members_, is_a_guest), kMaxGuests))
      drop(std::ranges::find_if(members_, is_a_guest)->first, "there is no room");
    return;
  }
  log::info("peer {} at {} joined", info.name.node.brief(), info.listener.text());
  listener_.on_joined(peer);
}

// A crowd that comes by one link meets through this list.
void PeerManager::remember_guest(const ListedPeer& guest) {
  std::erase_if(recent_guests_, [&](const auto& entry) { return entry.second.name == guest.name; });
  recent_guests_.emplace_back(host_.now(), guest);
  if (recent_guests_.size() > kMaxGuestsRemembered) recent_guests_.pop_front();
}

// Or every pair of a fleet would keep two sockets open for each share that both have.
void PeerManager::let_go() {
  const Instant now = host_.now();
  std::vector<std::pair<PeerId, const char*>> leaving;
  for (const auto& [peer, member] : members_) {
    if (member.leave_at <= now) {
      leaving.emplace_back(peer, "there is no room");
    } else if (!seeking_ && is_idle(peer) && listener_.use_of(peer) == Use::kNone) {
      leaving.emplace_back(peer, "both are whole");
    }
  }
  for (const auto& [peer, reason] : leaving) drop(peer, reason);
  while (!recent_guests_.empty() && now - recent_guests_.front().first > kGuestMemory)
    recent_guests_.pop_front();
}

}  // namespace freshet::peers
