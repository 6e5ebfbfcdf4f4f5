#include "daemon/multicast/carousel.hpp"

namespace freshet::multicast {
namespace {

// By then a block has been sent, repaired and announced, so whoever still lacks it has lost it.
constexpr Duration kSettlingTime = std::chrono::seconds(1);
// Bounds the work of one call, where nearly everything is held.
constexpr std::size_t kGenerationsScanned = 1024;

}  // namespace

std::uint64_t Carousel::end_at(Instant now) {
  if (marks_.empty() || marks_.back().time != now) marks_.push_back({now, position_});
  for (; marks_.front().time < now - kSettlingTime; marks_.pop_front())
    settled_position_ = marks_.front().position;
  return settled_position_ + geometry_.blocks();
}

std::optional<Batch> Carousel::next(Instant now, std::size_t max_blocks, const Wanted& wanted_in) {
  const std::uint64_t end = end_at(now);
  Batch batch;
  for (std::size_t scanned = 0; scanned < kGenerationsScanned && position_ < end; ++scanned) {
    const BlockIndex start{position_ % geometry_.blocks()};
    if (raw(start) == 0 && batch.blocks > 0) return batch;
    const Generation generation = geometry_.generation_of(start);
    const BlockMask wanted = wanted_in(generation, position_ / geometry_.blocks());
    for (std::size_t within = raw(start) % geometry_.generation_blocks;
         within < geometry_.blocks_in(generation) && position_ < end; ++within, ++position_) {
      if (batch.blocks == max_blocks || (batch.blocks > 0 && !wanted[within])) return batch;
      if (wanted[within] && batch.blocks++ == 0) batch.first = geometry_.block(generation, within);
    }
  }
  return batch.blocks > 0 ? std::optional(batch) : std::nullopt;
}

}  // namespace freshet::multicast
