#pragma once

#include <map>

#include "daemon/swarm/actions.hpp"
#include "daemon/swarm/generation_set.hpp"

namespace freshet::swarm {

// Tells the seeds that ask what is safe on this peer's disk: their deposits, and whole generations. Only what
// was stored before a sync began is confirmed, and only once that sync has ended.
class Confirmations {
 public:
  explicit Confirmations(std::uint32_t generations) : generations_(generations), being_synced_(generations) {}

  void on_asked(PeerId seed) {
    askers_.try_emplace(seed, Asker{GenerationSet(generations_)});
    was_asked_ = true;
  }
  [[nodiscard]] bool was_asked() const { return was_asked_; }
  void remove_peer(PeerId peer) { askers_.erase(peer); }
  void on_deposit_stored(PeerId seed, OfferId offer);

  // When a sync would let more be confirmed.
  [[nodiscard]] Instant sync_due(const GenerationSet& whole) const;
  void on_sync_started(const GenerationSet& whole);
  std::vector<Send> on_synced(Instant now);

  [[nodiscard]] bool owes(PeerId peer, const GenerationSet& whole) const;

 private:
  struct Asker {
    GenerationSet told;
    std::vector<OfferId> stored;
    std::vector<OfferId> being_synced;
  };

  std::uint32_t generations_;
  std::map<PeerId, Asker> askers_;
  GenerationSet being_synced_;
  bool was_asked_ = false;
  Instant next_sync_{};  // Never, while a sync runs.
};

}  // namespace freshet::swarm
