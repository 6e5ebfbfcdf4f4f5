#include "daemon/peers/peer_manager.hpp"

#include "daemon/base/log.hpp"

namespace freshet::peers {
namespace {

using namespace std::chrono_literals;

// We dial until so many give.
constexpr std::size_t kWantedNeighbours = 8;
// With more, a peer's uplink has a long queue while its neighbours' are idle.
constexpr std::size_t kMaxGivers = 20;
constexpr std::size_t kMaxGuests = 64;
constexpr std::size_t kMaxGuestsRemembered = 1024;
constexpr std::size_t kMaxPartingsRemembered = 1024;

constexpr std::size_t kPeersListed = 16;

// A handshake takes each end some milliseconds of a core. Beyond the few that let data flow, they are spread
// out, so that a crowd that starts together is not held up by them. One brings the manifest, or a group.
constexpr std::size_t kFirstNeighbours = 3;
constexpr Duration kDialInterval = 50ms;

constexpr Duration kMaintenanceInterval = 100ms;
constexpr Duration kIdleInterval = 250ms;
constexpr int kQuietTimePerInterval = 16;
constexpr Duration kMaxInterval = 2s;
constexpr Duration kPeerRequestInterval = 500ms;
constexpr Duration kGuestTime = 500ms;
constexpr Duration kGuestMemory = 30s;
constexpr Duration kIdleTime = 5s;
constexpr Duration kFirstRedialBackoff = 30s;
constexpr Duration kMaxRedialBackoff = 24h;
constexpr Duration kMinGivingTime = 2s;
constexpr int kPacketsPerGivingTime = 32;
// Longer than any turn at an import, so the zone has no working gateway.
constexpr Duration kStarvingTime = 5s;
// Bounds what false or dead addresses of its zone can cost a newcomer.
constexpr Duration kMaxNewcomerTime = 1s;
constexpr Duration kNeedlessTime = 1s;  // Without a payload, which shows that neither end has a use for it.
// Those of a gateway: from upstream, and to downstream.
constexpr std::size_t kPlacesForOtherZones = 2 * kGateways;

// Or one host's IDs could crowd all other hosts out of a list. They only fill what room is left.
void drop_further_ids(protocol::PeerList& list) {
  std::set<decltype(Endpoint::address)> hosts;
  const auto further = std::ranges::stable_partition(list, [&hosts](const ListedPeer& peer) {
    return peer.endpoint.is_loopback() || hosts.insert(peer.endpoint.address).second;
  });
  list.resize(std::min(list.size(), std::max(list.size() - further.size(), kPeersListed)));
}

}  // namespace

PeerManager::PeerManager(net::Host& host, Wrap wrap, const manifest::Ticket& ticket,
                         std::span<const HostPort> hints, Listener& listener)
    : host_(host),
      wrap_(std::move(wrap)),
      ticket_(ticket),
      listener_(listener),
      self_{host.name(), host.listener(), protocol::zone_id(host.zone())},
      last_received_(host.now()),
      rng_(host.make_rng()),
      timer_(host.make_timer([this] { maintain(); })),
      finder_(host, ticket, hints, addresses_, [this] { timer_->wake_soon(); }) {
  host_.serve(ticket_, [this](const net::ConnectionRef& connection) { adopt(connection); });
  timer_->wake_soon();
}

PeerManager::~PeerManager() {
  host_.stop_serving(ticket_);
  for (const auto& [peer, member] : members_) member.connection->close();
}

std::vector<PeerId> PeerManager::peers() const {
  std::vector<PeerId> peers;
  peers.reserve(members_.size());
  for (const auto& [peer, member] : members_) {
    if (member.leave_at == kNever) peers.push_back(peer);
  }
  return peers;
}

net::Connection* PeerManager::connection(PeerId peer) const {
  const Member* member = members_.find(peer);
  return member == nullptr || member->leave_at != kNever ? nullptr : member->connection.get();
}

void PeerManager::send(PeerId peer, const protocol::Control& message) const {
  if (net::Connection* to = connection(peer)) to->send_control(message);
}

std::optional<Endpoint> PeerManager::address_of(const NodeId& node) const {
  for (const auto& [peer, member] : members_) {
    if (member.name.node == node) return member.connection->info().address();
  }
  return std::nullopt;
}

void PeerManager::note_sent(PeerId peer, std::size_t bytes) {
  Member& member = members_.at(peer);
  member.last_payload = host_.now();
  for (Traffic* traffic : {&member.traffic, &traffic_, &host_.limits().traffic}) {
    traffic->sent.add(member.last_payload, bytes);
    if (member.zone != self_.zone) traffic->sent_across_zones += bytes;
  }
}

void PeerManager::note_received(PeerId peer, std::size_t bytes) {
  Member& member = members_.at(peer);
  last_received_ = member.last_gave = member.last_payload = host_.now();
  for (Traffic* traffic : {&member.traffic, &traffic_, &host_.limits().traffic}) {
    traffic->received.add(member.last_payload, bytes);
    if (member.zone != self_.zone) traffic->received_across_zones += bytes;
  }
}

void PeerManager::note_group_sent(std::size_t bytes) {
  for (Traffic* traffic : {&traffic_, &host_.limits().traffic}) traffic->sent.add(host_.now(), bytes);
}

void PeerManager::note_group_received(std::size_t bytes) {
  for (Traffic* traffic : {&traffic_, &host_.limits().traffic}) traffic->received.add(host_.now(), bytes);
  if (is_fed_by_group()) last_received_ = host_.now();
}

std::optional<PeerId> PeerManager::find(const protocol::PeerName& name) const {
  for (const auto& [peer, member] : members_) {
    if (member.name == name) return peer;
  }
  return std::nullopt;
}

bool PeerManager::is_idle(PeerId peer) const {
  return host_.now() - members_.at(peer).last_payload > kIdleTime;
}

bool PeerManager::is_starving() const { return host_.now() - last_received_ >= kStarvingTime; }

protocol::ZoneRole PeerManager::zone_role() const {
  if (!is_gateway_) return protocol::ZoneRole::kMember;
  const bool is_new = host_.now() - std::min(first_joined_, host_.now()) < kMaxNewcomerTime;
  return is_new && givers(self_.zone) < kGateways && addresses_.is_dialing(self_.zone)
             ? protocol::ZoneRole::kNewcomer
             : protocol::ZoneRole::kGateway;
}

Instant PeerManager::giving_since() const {
  return host_.now() - std::max(kMinGivingTime, kPacketsPerGivingTime * listener_.usual_latency());
}

// A newcomer counts as one for a while, unless it shares a host.
std::size_t PeerManager::givers(std::optional<protocol::ZoneId> zone) const {
  return std::ranges::count_if(members_, [zone, since = giving_since()](const auto& entry) {
    const Member& member = entry.second;
    return member.leave_at == kNever && member.last_gave > since && (!zone || member.zone == zone);
  });
}

// Where most are slow, they are probably in other racks that have no label. They then count as half, so that
// we go on to find our own rack. A few slow ones only have busy uplinks.
std::size_t PeerManager::weighted_givers() const {
  const std::size_t all = givers();
  const std::size_t slow = std::ranges::count_if(peers(), [this, since = giving_since()](PeerId peer) {
    return members_.at(peer).last_gave > since && listener_.is_slow(peer);
  });
  return 2 * slow >= all ? all - slow / 2 : all;
}

// A peer that has long received nothing counts only on new neighbours, and so looks beyond its zone.
protocol::PeerList PeerManager::dependable_neighbours() const {
  const Instant since = std::min(giving_since(), host_.now() - kStarvingTime);
  protocol::PeerList dependable;
  for (const auto& [peer, member] : members_) {
    if (member.leave_at == kNever && (!seeking_ || std::max(last_received_, member.last_gave) > since))
      dependable.push_back(listed(member));
  }
  return dependable;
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

void PeerManager::note_change() {
  last_change_ = host_.now();
  timer_->wake_by(last_change_ + kMaintenanceInterval);
}

void PeerManager::set_seeking(bool is_seeking) {
  if (std::exchange(seeking_, is_seeking) != is_seeking) note_change();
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

void PeerManager::drop(PeerId peer, const std::string& reason) {
  if (!members_.contains(peer)) return;
  const Member member = std::move(members_.at(peer));
  members_.erase(peer);
  member.connection->close();
  note_change();
  if (member.leave_at != kNever) return;
  log::info("peer {} left: {}", member.name.node.brief(), reason);
  if (listener_.use_of(peer) != Use::kPackets) note_parting(member.name);
  listener_.on_left(peer, member.connection->info());
}

// A hint is called again at once, as another process may have its address by now. Each time that the same one
// answers and parts, the rest is longer: calling on a seed that is full only pushes others out in turn.
void PeerManager::note_parting(const protocol::PeerName& name) {
  if (partings_.size() >= kMaxPartingsRemembered) partings_.clear();
  Parting& parting = partings_[name];
  parting.backoff_until = host_.now() + parting.next_backoff;
  parting.next_backoff = std::clamp(4 * parting.next_backoff, kFirstRedialBackoff, kMaxRedialBackoff);
}

bool PeerManager::is_unwanted(const protocol::PeerName& name) const {
  const auto parted = partings_.find(name);
  return name == host_.name() || is_banned(name.node) || find(name).has_value() ||
         (parted != partings_.end() && host_.now() < parted->second.backoff_until);
}

bool PeerManager::ban(const NodeId& node) {
  for (const PeerId peer : peers()) {
    if (members_.at(peer).name.node == node) drop(peer, "it is banned");
  }
  return banned_.insert(node).second;
}

// A loopback address means something only to a peer on this machine.
protocol::PeerList PeerManager::list_for(PeerId peer) const {
  const net::PeerInfo& asker = members_.at(peer).connection->info();
  protocol::PeerList list;
  const auto add = [&](const protocol::ListedPeer& other) {
    if (other.name != asker.name && other.endpoint.is_shareable() &&
        (asker.listener.is_loopback() || !other.endpoint.is_loopback()))
      list.push_back(other);
  };
  for (const PeerId other : peers()) add(listed(members_.at(other)));
  for (const auto& [came, guest] : recent_guests_) add(guest);
  drop_further_ids(list);
  return choose_listed(std::move(list), members_.at(peer).zone, kPeersListed, rng_);
}

void PeerManager::on_peer_list(PeerId from, const protocol::PeerList& peers) {
  const bool from_local = members_.at(from).connection->info().listener.is_loopback();
  for (const protocol::ListedPeer& peer : peers) {
    const Endpoint& endpoint = peer.endpoint;
    if (endpoint.is_shareable() && host_.may_dial(endpoint) && (from_local || !endpoint.is_loopback())) {
      addresses_.add_rumour(host_.now(), from, peer);
    }
  }
  timer_->wake_soon();
}

std::size_t PeerManager::dials_due(Instant now, std::size_t busy) const {
  const std::size_t at_once = members_.empty() || is_fed_by_group() ? 1 : kFirstNeighbours;
  if (busy < at_once) return at_once - busy;
  return now - last_dial_ >= kDialInterval ? 1 : 0;
}

// What a gateway needs, and then `room` more at random: of our own zone, unless we seem to be alone in it.
protocol::PeerList PeerManager::choose_dials(protocol::PeerList due, const protocol::PeerList& dialing,
                                             std::size_t room) {
  protocol::PeerList counted = dependable_neighbours();
  if (!is_starving()) counted.insert(counted.end(), dialing.begin(), dialing.end());
  const auto is_mate = [this](const ListedPeer& peer) { return peer.zone == self_.zone; };
  protocol::PeerList chosen;
  if (std::ranges::any_of(counted, is_mate) || std::ranges::any_of(due, is_mate)) {
    chosen = gateway_links(self_, counted, due);
    // Even a gateway gets most blocks from its own zone, so it needs as many givers there as any peer.
    if (room == 0 && givers() >= kWantedNeighbours && givers(self_.zone) + dialing.size() < kWantedNeighbours)
      room = 1;
    const bool tries_unknown = counted.size() < kWantedNeighbours;
    std::erase_if(due, [&](const ListedPeer& peer) {
      const bool is_wanted = is_mate(peer) || (tries_unknown && peer.zone == protocol::ZoneId{});
      return !is_wanted || std::ranges::count(chosen, peer) > 0;
    });
  }
  std::ranges::copy(rng_.sample(std::move(due), room - std::min(room, chosen.size())),
                    std::back_inserter(chosen));
  return chosen;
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

// Made while we knew less of the zones. Their messages would cross a trunk for nothing.
void PeerManager::drop_needless_links(const protocol::PeerList& dependable) {
  const auto is_mate = [this](const ListedPeer& peer) { return peer.zone == self_.zone; };
  if (!seeking_ || std::ranges::none_of(dependable, is_mate) || is_starving()) return;
  const protocol::PeerList needed = is_gateway_ ? upstream_links(self_, dependable) : protocol::PeerList{};
  for (const PeerId peer : peers()) {
    const Member& member = members_.at(peer);
    if (member.origin == Origin::kChoice && member.zone != self_.zone &&
        host_.now() - member.last_payload > kNeedlessTime &&
        std::ranges::count(needed, member.name, &ListedPeer::name) == 0)
      drop(peer, "it is in another zone, and not needed");
  }
}

// A gateway that has enough neighbours looks only for the gateways upstream, which its own zone seldom knows.
void PeerManager::request_peers(bool only_other_zones) {
  std::vector<PeerId> asked = peers();
  const auto is_further_id = std::bind_front(&PeerManager::shares_host, this);
  if (!std::ranges::all_of(asked, is_further_id)) std::erase_if(asked, is_further_id);
  if (only_other_zones)
    std::erase_if(asked, [this](PeerId peer) { return members_.at(peer).zone == self_.zone; });
  if (!asked.empty()) send(asked[rng_.below(asked.size())], protocol::PeerRequest{});
}

void PeerManager::maintain() {
  let_go();
  const protocol::PeerList dependable = dependable_neighbours();
  is_gateway_ = peers::is_gateway(self_, dependable);
  drop_needless_links(dependable);
  const Instant now = host_.now();
  const std::vector<PeerId> neighbours = peers();
  const std::size_t busy =
      addresses_.promising_dials() + (is_fed_by_group() ? neighbours.size() : weighted_givers());
  const std::size_t room = seeking_ && busy < kWantedNeighbours ? kWantedNeighbours - busy : 0;
  // A zone may have joined between ours and the one upstream, so a gateway never stops looking.
  const bool is_looking =
      room > 0 || (seeking_ && is_gateway_ && std::ranges::any_of(dependable, [this](const ListedPeer& peer) {
                     return peer.zone != self_.zone;
                   }));
  finder_.advance(room > 0);
  const std::size_t dials = std::min(room, dials_due(now, busy));
  AddressBook::Appetite appetite{dials, room > 0 || neighbours.size() < kWantedNeighbours,
                                 std::bind_front(&PeerManager::is_unwanted, this), room == 0};
  if (seeking_ && (is_gateway_ || dials > 0)) {
    appetite.choose = [this, dials](protocol::PeerList due, const protocol::PeerList& dialing) {
      return choose_dials(std::move(due), dialing, dials);
    };
  }
  for (const Endpoint& endpoint : addresses_.take_due(now, appetite, rng_)) {
    dial(endpoint);
    last_dial_ = now;
  }

  if (now >= next_peer_request_) {
    if (is_looking) request_peers(room == 0);
    next_peer_request_ = now + kPeerRequestInterval;
  }
  // A daemon may have thousands of shares in which nothing happens.
  const Duration interval = room > 0 ? kDialInterval : seeking_ ? kMaintenanceInterval : kIdleInterval;
  timer_->wake_by(now + std::clamp((now - std::max(last_change_, last_received_)) / kQuietTimePerInterval,
                                   interval, kMaxInterval));
}

void PeerManager::dial_hints() {
  const AddressBook::Appetite appetite{.rumours = 0,
                                       .known_hints = true,
                                       .is_unwanted = std::bind_front(&PeerManager::is_unwanted, this),
                                       .insists_on_hints = true};
  for (const Endpoint& endpoint : addresses_.take_due(host_.now(), appetite, rng_)) dial(endpoint);
}

void PeerManager::probe(const Endpoint& endpoint, bool keep, OnProbed on_probed) {
  host_.dial(endpoint, ticket_,
             [this, alive = std::weak_ptr(alive_), keep, on_probed = std::move(on_probed)](
                 const net::ConnectionRef& made, const net::DialFailure& failure) {
               if (alive.expired()) return;
               on_probed(made ? std::optional(made->info().name.node) : std::nullopt, failure);
               if (made) keep ? adopt(made) : made->close();
             });
}

void PeerManager::dial(const Endpoint& endpoint) {
  host_.dial(endpoint, ticket_,
             [this, alive = std::weak_ptr(alive_), endpoint](const net::ConnectionRef& made,
                                                             const net::DialFailure& failure) {
               if (alive.expired()) return;
               if (made) {
                 addresses_.on_answered(host_.now(), endpoint, made->info().name,
                                        protocol::zone_id(made->info().zone));
                 adopt(made, addresses_.is_hint(endpoint) ? Origin::kHint : Origin::kChoice);
               } else {
                 log::debug("cannot reach {}: {}", endpoint.text(), failure.text);
                 addresses_.on_failed(host_.now(), endpoint, failure);
               }
             });
}

}  // namespace freshet::peers
