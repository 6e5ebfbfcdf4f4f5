#include "tests/daemon/peers/discovery/virtual_lan.hpp"

#include <utility>

namespace freshet::discovery {

std::size_t VirtualLan::add_peer(std::span<const Tag> tags, bool seeking) {
  peers_.push_back({Schedule(Rng(rng_.next())), {tags.begin(), tags.end()}});
  for (const Tag& tag : tags) {
    peers_.back().schedule.join(now_, tag);
    peers_.back().schedule.set_seeking(now_, tag, seeking);
  }
  return peers_.size() - 1;
}

std::vector<VirtualLan::Sent> VirtualLan::run_for(Duration duration) {
  std::vector<Sent> all;
  for (const Instant end = now_ + duration; now_ < end; now_ += std::chrono::milliseconds(1)) {
    for (const Sent& sent : std::exchange(in_flight_, {})) deliver(sent);
    for (std::size_t peer = 0; peer < peers_.size(); ++peer) {
      Schedule& schedule = peers_[peer].schedule;
      if (schedule.next_deadline() > now_) continue;
      const Sent sent{now_, peer, schedule.take_due(now_)};
      require(schedule.next_deadline() > now_, "a schedule does not spin");
      if (sent.entries.empty()) continue;
      all.push_back(sent);
      if (to_lose_-- <= 0) in_flight_.push_back(sent);
    }
  }
  return all;
}

void VirtualLan::deliver(const Sent& sent) {
  for (std::size_t number = 0; number < peers_.size(); ++number) {
    if (number == sent.sender || (loss_ > 0 && rng_.chance(loss_))) continue;
    Peer& peer = peers_[number];
    peer.heard.resize(peers_.size());
    for (const Entry& entry : sent.entries) {
      if (std::ranges::find(peer.tags, entry.tag) == peer.tags.end()) continue;
      peer.schedule.on_heard(now_, sent.sender, entry);
      if (sent.sender < peers_.size()) peer.heard[sent.sender] = true;
    }
  }
}

bool VirtualLan::has_heard(std::size_t peer, std::size_t other) const {
  const std::vector<bool>& heard = peers_.at(peer).heard;
  return other < heard.size() && heard[other];
}

}  // namespace freshet::discovery
