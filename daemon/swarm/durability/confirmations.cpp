#include "daemon/swarm/durability/confirmations.hpp"

#include <utility>

namespace freshet::swarm {
namespace {

// So that each sync covers several deposits, and the disk has time to write.
constexpr Duration kTimeBetweenSyncs = std::chrono::milliseconds(100);

}  // namespace

void Confirmations::on_deposit_stored(PeerId seed, OfferId offer) {
  if (const auto found = askers_.find(seed); found != askers_.end()) found->second.stored.push_back(offer);
}

bool Confirmations::owes(PeerId peer, const GenerationSet& whole) const {
  const auto found = askers_.find(peer);
  return found != askers_.end() &&
         (!found->second.stored.empty() || found->second.told.size() < whole.size());
}

Instant Confirmations::sync_due(const GenerationSet& whole) const {
  return std::ranges::any_of(askers_, [&](const auto& entry) { return owes(entry.first, whole); })
             ? next_sync_
             : kNever;
}

void Confirmations::on_sync_started(const GenerationSet& whole) {
  being_synced_ = whole;
  for (auto& [peer, asker] : askers_) asker.being_synced = std::exchange(asker.stored, {});
  next_sync_ = kNever;
}

std::vector<Send> Confirmations::on_synced(Instant now) {
  next_sync_ = now + kTimeBetweenSyncs;
  std::vector<Send> messages;
  for (auto& [peer, asker] : askers_) {
    const auto update_with_room = [&, to = peer]() -> Update& {
      const auto is_full = [](const Update& update) {
        return update.stored_offers.size() + update.stored_runs.size() >= kMaxOpenRequests;
      };
      if (messages.empty() || messages.back().peer != to || is_full(messages.back().update))
        messages.push_back({to});
      return messages.back().update;
    };
    for (const OfferId offer : std::exchange(asker.being_synced, {}))
      update_with_room().stored_offers.push_back(offer);
    if (asker.told.size() == being_synced_.size()) continue;
    for (auto g = being_synced_.first(); g; g = being_synced_.after(*g)) {
      if (!asker.told.contains(*g)) protocol::extend_runs(update_with_room().stored_runs, *g);
    }
    asker.told = being_synced_;
  }
  return messages;
}

}  // namespace freshet::swarm
