#pragma once

#include <unordered_map>

#include "daemon/manifest/geometry.hpp"
#include "daemon/swarm/actions.hpp"
#include "daemon/swarm/generation_set.hpp"

namespace freshet::swarm {

// What one neighbour last said that it holds. Nothing here is a guess of ours.
class PeerHoldings {
 public:
  explicit PeerHoldings(const manifest::Geometry& geometry)
      : geometry_(geometry), whole_(geometry.generations()) {}

  // These throw InvalidData for what no honest peer says.
  void apply(const Holding& holding);
  void apply(const Run& run);

  [[nodiscard]] bool is_empty() const { return whole_.size() == 0 && partial_.empty(); }
  [[nodiscard]] bool is_whole(Generation generation) const { return whole_.contains(generation); }
  [[nodiscard]] Holding of(Generation generation) const;
  [[nodiscard]] std::uint64_t blocks() const;

 private:
  // Far more than an honest peer has unfinished. Further ones are ignored until they are whole.
  static constexpr std::size_t kMaxPartial = std::size_t{1} << 16;

  void erase_partial(Generation generation);

  manifest::Geometry geometry_;
  GenerationSet whole_;
  std::unordered_map<Generation, Holding> partial_;
  std::uint64_t partial_ranks_ = 0;
};

}  // namespace freshet::swarm
