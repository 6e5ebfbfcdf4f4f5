#include "daemon/session/gossip.hpp"

namespace freshet::session {
namespace {

constexpr Duration kGossipTick = std::chrono::seconds(1);
// A node with this many dials nobody. It lets one go every five minutes on average, so that it cannot stay
// among neighbours that all keep silent.
constexpr std::size_t kEnoughNeighbours = 8;
constexpr std::uint64_t kTicksPerReplacement = 300;

}  // namespace

Gossip::Gossip(net::Host& host, const manifest::Ticket& ticket, std::span<const HostPort> hints)
    : machine_(host),
      neighbours_(host, std::identity{}, ticket, hints, *this),
      timer_(host.make_timer([this] { tick(); })) {
  tick_soon();
}

void Gossip::broadcast(const protocol::Control& message, std::optional<PeerId> except) const {
  for (const PeerId peer : neighbours_.peers()) {
    if (peer != except) neighbours_.send(peer, message);
  }
}

void Gossip::on_control(PeerId peer, protocol::Control message) {
  if (neighbours_.connection(peer) == nullptr) return;
  if (const auto* list = std::get_if<protocol::PeerList>(&message))
    return neighbours_.on_peer_list(peer, *list);
  if (std::holds_alternative<protocol::PeerRequest>(message)) return neighbours_.on_peer_request(peer);
  on_message(peer, std::move(message));
}

void Gossip::tick() {
  const std::vector<PeerId> peers = neighbours_.peers();
  // Any neighbour may bring the next message. So each counts as giving, and none is replaced for being idle.
  for (const PeerId peer : peers) neighbours_.note_received(peer, 0);
  if (Rng rng = machine_.make_rng();
      peers.size() >= kEnoughNeighbours && rng.below(kTicksPerReplacement) == 0)
    neighbours_.drop(peers[rng.below(peers.size())], "another is to have a turn");
  on_tick();
  timer_->wake_by(machine_.now() + kGossipTick);
}

}  // namespace freshet::session
