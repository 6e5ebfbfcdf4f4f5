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
  void on_gain(const Gain& gain);
  void on_answer(PeerId peer, const Sender::Answer& answer);

  void make_offers();
  [[nodiscard]] Instant deadline() const;

 private:
  struct Overlap {
    std::size_t known = 0;  // So many dimensions of our span seem to lie within the neighbour's.
    std::size_t unanswered = 0;
  };

  struct Target {
    GenerationSet candidates;  // Pruned as they are tried.
    std::map<Generation, Overlap> overlaps;
    Instant forget_at = kNever;
  };

  [[nodiscard]] bool relays(const Stock& stock) const;
  bool offer(PeerId peer, Target& target, Generation generation);

  State& state_;
  Sender& sender_;
  PeerMap<Target> targets_;
};

}  // namespace freshet::swarm
