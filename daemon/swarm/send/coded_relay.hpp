#pragma once

#include "daemon/swarm/send/sender.hpp"

namespace freshet::swarm {

// Passes on generations that we hold only as combinations. No bitmap can describe those, so the vector goes
// first, as an offer, and the neighbour asks for the payload if it would add to what it has.
class CodedRelay {
 public:
  CodedRelay(State& state, Sender& sender) : state_(state), sender_(sender) {}

  void add_peer(PeerId peer);
  void remove_peer(PeerId peer) { targets_.erase(peer); }

  void reconsider(PeerId peer, Generation generation) {
    if (Target& target = targets_.at(peer); target.overlaps.contains(generation))
      target.candidates.insert(generation);
  }
  // An import comes from a seed, from another zone or over a slow path, so few neighbours can have it yet.
  void on_gain(const Gain& gain, bool is_import);
  void on_answer(PeerId peer, const Sender::Answer& answer, Duration usual_latency);

  void make_offers();
  [[nodiscard]] Instant deadline() const;

 private:
  struct Overlap {
    std::size_t known = 0;  // So many dimensions of our span seem to lie within the neighbour's.
    std::size_t unanswered = 0;
    std::size_t imports = 0;  // Those for which no offer has been made yet.
  };

  struct Target {
    GenerationSet candidates;  // Pruned as they are tried.
    std::map<Generation, Overlap> overlaps;
    std::size_t streak = 0;  // Offers accepted since the last pause. So many more may be open at once.
    Instant forget_at = kNever;
    Instant resume_at = kNever;  // Set by a decline. Until then, only imports are offered.
  };

  [[nodiscard]] bool relays(const Stock& stock) const;
  void advance(Target& target) const;
  bool offer(PeerId peer, Target& target, Generation generation);

  State& state_;
  Sender& sender_;
  PeerMap<Target> targets_;
};

}  // namespace freshet::swarm
