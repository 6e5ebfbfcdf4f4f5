#include "daemon/peers/peer_manager.hpp"

#include "daemon/base/log.hpp"

namespace freshet::peers {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kPeersListed = 16;

constexpr Duration kMinGivingTime = 2s;
constexpr int kPacketsPerGivingTime = 32;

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

bool PeerManager::is_connected_to(const NodeId& node) const {
  return std::ranges::any_of(members_, [&node](const auto& entry) { return entry.second.name.node == node; });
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

}  // namespace freshet::peers
