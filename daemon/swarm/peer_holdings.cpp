#include "daemon/swarm/peer_holdings.hpp"

#include <utility>

namespace freshet::swarm {

void PeerHoldings::apply(const Holding& holding) {
  validate(raw(holding.generation) < geometry_.generations(), "a holding is of a generation past the end");
  const std::size_t blocks = geometry_.blocks_in(holding.generation);
  validate(holding.rank <= blocks && (holding.sources >> blocks).none(),
           "a holding has more blocks than there are");
  whole_.erase(holding.generation);
  if (holding == Holding{holding.generation}) return erase_partial(holding.generation);
  if (partial_.size() == kMaxPartial && !partial_.contains(holding.generation)) return;
  partial_ranks_ -= std::exchange(partial_[holding.generation], holding).rank;
  partial_ranks_ += holding.rank;
}

void PeerHoldings::erase_partial(Generation generation) {
  if (const auto erased = partial_.extract(generation)) partial_ranks_ -= erased.mapped().rank;
}

void PeerHoldings::apply(const Run& run) {
  const std::uint64_t end = std::uint64_t{raw(run.first)} + run.count;
  validate(end <= geometry_.generations(), "a holding is of a generation past the end");
  whole_.insert_range(raw(run.first), static_cast<std::uint32_t>(end));
  if (run.count > partial_.size()) {
    for (auto entry = partial_.begin(); entry != partial_.end();) {
      if (const Generation generation = entry++->first; whole_.contains(generation))
        erase_partial(generation);
    }
  } else {
    for (std::uint32_t g = raw(run.first); g < end; ++g) erase_partial(Generation{g});
  }
}

Holding PeerHoldings::of(Generation generation) const {
  if (is_whole(generation)) {
    const auto blocks = static_cast<std::uint32_t>(geometry_.blocks_in(generation));
    return {generation, blocks, first_blocks(blocks)};
  }
  const auto found = partial_.find(generation);
  return found == partial_.end() ? Holding{generation} : found->second;
}

std::uint64_t PeerHoldings::blocks() const {
  std::uint64_t blocks = whole_.size() * geometry_.generation_blocks;
  if (const Generation last{geometry_.generations() - 1}; blocks > 0 && whole_.contains(last))
    blocks -= geometry_.generation_blocks - geometry_.blocks_in(last);
  return blocks + partial_ranks_;
}

}  // namespace freshet::swarm
