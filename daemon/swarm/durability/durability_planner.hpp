#pragma once

#include <map>
#include <set>

#include "daemon/manifest/manifest.hpp"
#include "daemon/swarm/send/sender.hpp"

namespace freshet::swarm {

// The account of a seed that wants to leave: which vectors each neighbour has confirmed on its disk, and who
// should get the next. A deposit's vector is (1, x, x^2, ...) with an x of its own, and any m rows of a
// Vandermonde matrix are independent. So the rank of any neighbours' deposits is their number, up to m, and
// the worst loss is that of the K who hold the most: no subset needs eliminating.
class DurabilityPlanner {
 public:
  DurabilityPlanner(const manifest::Manifest& manifest, State& state, Sender& sender);

  void add_keeper(PeerId peer);
  void remove_keeper(PeerId peer);
  void on_declined(PeerId peer, OfferId offer);
  // Throws InvalidData for what no honest peer says.
  void on_report(PeerId peer, const Update& update);

  void make_offers();
  [[nodiscard]] Instant deadline() const;
  [[nodiscard]] Safety safety() const;

 private:
  using Counts = std::vector<std::uint16_t>;  // One a generation.

  struct Pending {
    Generation generation;
    Instant offered;
  };

  struct Keeper {
    NodeId node;
    Counts confirmed;
    Counts promised;  // Confirmed, or pending and not overdue.
    GenerationSet whole;
    GenerationSet candidates;  // Pruned as they are tried.
    std::map<OfferId, Pending> pending;
    std::map<OfferId, Pending> overdue;  // No longer counted on, but welcome.
    Instant last_confirmation{};
    std::uint64_t offers_made = 0;
    // Set while it sits on packets or refuses them. It then gets one now and then, which is not counted on.
    std::optional<Instant> next_chance;
  };

  void advance();
  // The generation of the neighbour's next deposit, if one would help.
  std::optional<Generation> choose(PeerId peer);
  void offer(PeerId peer, Generation generation);
  void confirm_deposit(Keeper& keeper, OfferId offer);
  void confirm_whole(Keeper& keeper, Generation generation);
  void give_up_on(Keeper& keeper);
  [[nodiscard]] Instant overdue_at(const Keeper& keeper) const;
  [[nodiscard]] std::size_t rank_after_losses(Generation generation, Counts Keeper::* held) const;
  [[nodiscard]] std::size_t level(Generation generation) const;
  void recount(Generation generation);
  void reconsider_everything();

  manifest::Geometry geometry_;
  State& state_;
  Sender& sender_;
  std::uint64_t next_point_;  // The x of the next deposit.
  std::size_t losses_;
  Counts needed_;  // The blocks that are not zero.
  Counts assured_;
  std::uint64_t total_needed_ = 0;
  std::uint64_t total_assured_ = 0;
  GenerationSet short_;  // Unsafe even if every promise is kept.
  std::map<PeerId, Keeper> keepers_;
  std::map<NodeId, std::vector<const Keeper*>> machines_;  // Processes that share an ID are lost together.
  std::set<NodeId> left_whole_;
  std::size_t extra_level_ = 0;
  Instant raise_level_at_ = kNever;
};

}  // namespace freshet::swarm
