#pragma once

#include <unordered_map>

#include "daemon/manifest/geometry.hpp"
#include "daemon/swarm/actions.hpp"
#include "daemon/swarm/generation_set.hpp"

namespace freshet::swarm {

// What we believe one neighbour has. It may lie, and then harms only itself.
class PeerView {
 public:
  struct Partial {
    std::size_t rank = 0;
    BlockMask sources;
    std::size_t held_rank = 0;  // These two leave out what it has only accepted.
    BlockMask held_sources;
    bool sources_only = false;
    bool reopened = false;  // Some packet of it has failed to come.
    BlockMask offered;      // Source blocks that need not be offered again.
    // At least this much of our mixable span is inside theirs. When that is all of it, a combination
    // would be refused.
    std::size_t overlap = 0;
    std::size_t unanswered = 0;
  };

  explicit PeerView(const manifest::Geometry& geometry)
      : geometry_(geometry), full_(geometry.generations()) {}

  // These throw InvalidData for what no honest peer says.
  void apply(const Claim& claim);
  void apply(const Run& run);
  void set_ready(std::uint32_t generations);

  void set_complete();
  void forget_refusals();

  [[nodiscard]] bool is_complete() const { return complete_; }
  [[nodiscard]] bool is_ready_for(Generation generation) const { return raw(generation) < ready_; }
  [[nodiscard]] bool is_full(Generation generation) const { return complete_ || full_.contains(generation); }
  [[nodiscard]] std::uint64_t blocks_held() const;
  [[nodiscard]] std::size_t held_rank(Generation generation) const;
  [[nodiscard]] BlockMask held_sources(Generation generation) const;

  // For a generation that is not full.
  [[nodiscard]] const Partial& partial(Generation generation) const;
  // Null for one that is.
  Partial* edit(Generation generation) { return is_full(generation) ? nullptr : &partial_[generation]; }

 private:
  // Far more than an honest peer has unfinished. Further claims are forgotten, which only costs refusals.
  static constexpr std::size_t kMaxClaims = std::size_t{1} << 16;

  manifest::Geometry geometry_;
  std::uint32_t ready_ = 0;
  bool complete_ = false;
  GenerationSet full_;
  std::unordered_map<Generation, Partial> partial_;
};

}  // namespace freshet::swarm
