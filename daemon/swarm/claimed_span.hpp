#pragma once

#include "core/coding/subspace.hpp"
#include "daemon/base/block_mask.hpp"

namespace freshet::swarm {

// The span of the packets that a generation holds or awaits.
//
// Elimination in GF(q) costs the network thread more than all else that it does for a packet, and the decoder
// does it again. So while every vector is a unit or is drawn from a seed, they are eliminated modulo a 31-bit
// prime instead. Independent there, they have a minor that is not zero as an integer, and nobody can choose
// seeds that make it a multiple of q. One useful vector in 2^31 is taken for useless.
class ClaimedSpan {
 public:
  explicit ClaimedSpan(std::size_t dimension) : exact_(dimension) {}

  [[nodiscard]] std::size_t dimension() const { return exact_.dimension(); }
  [[nodiscard]] std::size_t rank() const { return rows_.empty() ? exact_.rank() : rows_.size(); }
  [[nodiscard]] bool is_full() const { return rank() == dimension(); }

  // These three return false if the span has it already.
  bool insert_unit(std::size_t block);
  bool insert_drawn(const Coefficients& vector);
  bool insert(const Coefficients& vector);

  const Subspace& exact();

 private:
  struct Row {
    std::size_t pivot;
    std::vector<std::uint32_t> cells;
  };

  bool insert_row(const Coefficients& vector);

  Subspace exact_;
  bool has_only_units_ = true;          // In the exact span.
  std::vector<Coefficients> deferred_;  // Not in it yet.
  std::vector<Row> rows_;               // All vectors, in echelon form. Empty if none is deferred.
};

}  // namespace freshet::swarm
