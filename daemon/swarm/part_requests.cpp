#include "daemon/swarm/part_requests.hpp"

namespace freshet::swarm {
namespace {

constexpr std::uint32_t kPartsAhead = 6;
constexpr Duration kPatience = std::chrono::seconds(1);

}  // namespace

void PartRequests::remove_peer(PeerId peer) {
  holders_.erase(peer);
  std::erase_if(pending_, [peer](const auto& entry) { return entry.second.peer == peer; });
}

bool PartRequests::is_wanted(PeerId peer, std::uint32_t part) {
  const auto holder = holders_.find(peer);
  validate(holder != holders_.end() && holder->second.asked.erase(part) == 1,
           "a part of the manifest came that was not asked for");
  return part >= first_missing_ && !received_early_.contains(part);
}

void PartRequests::on_authentic(std::uint32_t part) {
  pending_.erase(part);
  received_early_.insert(part);
  while (received_early_.erase(first_missing_) == 1) ++first_missing_;
}

std::vector<PartRequests::Request> PartRequests::poll(Instant now) {
  std::vector<Request> requests;
  for (std::uint32_t part = first_missing_; part < std::min(total_, first_missing_ + kPartsAhead); ++part) {
    const auto pending = pending_.find(part);
    if (received_early_.contains(part) || (pending != pending_.end() && now < pending->second.overdue))
      continue;
    // The least busy holder; one that never answers stays busy. Of equals the newest, which spares the seed.
    auto best = holders_.end();
    for (auto holder = holders_.begin(); holder != holders_.end(); ++holder) {
      if (holder->second.parts <= part || holder->second.asked.contains(part)) continue;
      if (best == holders_.end() || holder->second.asked.size() <= best->second.asked.size()) best = holder;
    }
    if (best == holders_.end()) continue;
    best->second.asked.insert(part);
    pending_[part] = {best->first, now + kPatience};
    requests.push_back({best->first, part});
  }
  return requests;
}

Instant PartRequests::deadline(Instant now) const {
  Instant earliest = kNever;
  for (const auto& [part, pending] : pending_) {
    if (pending.overdue > now) earliest = std::min(earliest, pending.overdue);
  }
  return earliest;
}

}  // namespace freshet::swarm
