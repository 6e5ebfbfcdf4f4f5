#include "daemon/swarm/peer_view.hpp"

#include "daemon/swarm/inventory.hpp"

namespace freshet::swarm {

void PeerView::apply(const Claim& claim) {
  validate(raw(claim.generation) < geometry_.generations(), "a claim is for a generation past the end");
  const std::size_t blocks = geometry_.blocks_in(claim.generation);
  validate(claim.rank <= blocks && claim.awaited <= claim.rank && (claim.sources >> blocks).none(),
           "a claim is for more blocks than there are");
  full_.erase(claim.generation);
  if (complete_ || (partial_.size() >= kMaxClaims && !partial_.contains(claim.generation))) return;
  Partial& partial = partial_[claim.generation];
  if (claim.reopened) partial = {.reopened = true, .unanswered = partial.unanswered};
  partial.rank = claim.rank;
  partial.sources = claim.sources;
  partial.held_rank = claim.rank - claim.awaited;
  partial.held_sources = claim.sources & ~claim.awaited_sources;
  partial.sources_only = claim.sources_only;
}

void PeerView::apply(const Run& run) {
  const std::uint64_t end = std::uint64_t{raw(run.first)} + run.count;
  validate(end <= geometry_.generations(), "a claim is for a generation past the end");
  full_.insert_range(raw(run.first), static_cast<std::uint32_t>(end));
  if (run.count > partial_.size()) {
    std::erase_if(partial_, [this](const auto& entry) { return full_.contains(entry.first); });
  } else {
    for (std::uint32_t g = raw(run.first); g < end; ++g) partial_.erase(Generation{g});
  }
}

void PeerView::set_ready(std::uint32_t generations) {
  validate(generations <= geometry_.generations(), "more generations are ready than there are");
  ready_ = std::max(ready_, generations);
}

void PeerView::set_complete() {
  complete_ = true;
  partial_.clear();
}

void PeerView::forget_refusals() {
  for (auto& [generation, partial] : partial_) {
    partial.offered.reset();
    partial.overlap = 0;
  }
}

std::uint64_t PeerView::blocks_held() const {
  if (complete_) return geometry_.blocks();
  std::uint64_t blocks = full_.size() * geometry_.generation_blocks;
  if (const Generation last{geometry_.generations() - 1}; blocks > 0 && full_.contains(last))
    blocks -= geometry_.generation_blocks - geometry_.blocks_in(last);
  for (const auto& [generation, partial] : partial_) blocks += partial.held_rank;
  return blocks;
}

std::size_t PeerView::held_rank(Generation generation) const {
  return is_full(generation) ? geometry_.blocks_in(generation) : partial(generation).held_rank;
}

BlockMask PeerView::held_sources(Generation generation) const {
  return is_full(generation) ? first_blocks(geometry_.blocks_in(generation))
                             : partial(generation).held_sources;
}

const PeerView::Partial& PeerView::partial(Generation generation) const {
  static const Partial untouched;
  const auto found = partial_.find(generation);
  return found == partial_.end() ? untouched : found->second;
}

}  // namespace freshet::swarm
