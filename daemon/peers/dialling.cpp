// The part of a peer manager that decides whom to dial, and when.
#include "daemon/base/log.hpp"
#include "daemon/peers/peer_manager.hpp"

namespace freshet::peers {
namespace {

using namespace std::chrono_literals;

// We dial until so many give.
constexpr std::size_t kWantedNeighbours = 8;
// A handshake takes each end some milliseconds of a core. Beyond the few that let data flow, they are spread
// out, so that a crowd that starts together is not held up by them. One brings the manifest, or a group.
constexpr std::size_t kFirstNeighbours = 2;
constexpr Duration kDialInterval = 50ms;

constexpr Duration kMaintenanceInterval = 100ms;
constexpr Duration kIdleInterval = 250ms;
constexpr int kQuietTimePerInterval = 16;
constexpr Duration kMaxInterval = 2s;
constexpr Duration kPeerRequestInterval = 500ms;

constexpr Duration kFirstRedialBackoff = 30s;
constexpr Duration kMaxRedialBackoff = 24h;
constexpr std::size_t kMaxPartingsRemembered = 1024;

// Longer than any turn at an import, so the zone has no working gateway.
constexpr Duration kStarvingTime = 5s;
// Bounds what false or dead addresses of its zone can cost a newcomer.
constexpr Duration kMaxNewcomerTime = 1s;
constexpr Duration kNeedlessTime = 1s;  // Without a payload, which shows that neither end has a use for it.

}  // namespace

bool PeerManager::is_starving() const { return host_.now() - last_received_ >= kStarvingTime; }

protocol::ZoneRole PeerManager::zone_role() const {
  if (!is_gateway_) return protocol::ZoneRole::kMember;
  const bool is_new = host_.now() - std::min(first_joined_, host_.now()) < kMaxNewcomerTime;
  return is_new && givers(self_.zone) < kGateways && addresses_.is_dialing(self_.zone)
             ? protocol::ZoneRole::kNewcomer
             : protocol::ZoneRole::kGateway;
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

void PeerManager::note_change() {
  last_change_ = host_.now();
  timer_->wake_by(last_change_ + kMaintenanceInterval);
}

void PeerManager::set_seeking(bool is_seeking) {
  if (std::exchange(seeking_, is_seeking) != is_seeking) note_change();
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
  appetite.is_dialling_us = std::bind_front(&net::Host::is_dialled_from, &host_);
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
