#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "daemon/base/block_mask.hpp"
#include "daemon/multicast/layout.hpp"

namespace freshet::multicast {

// Goes round a share, and picks the blocks to send.
class Carousel {
 public:
  // The blocks of a generation that are worth sending in this round, counted from 0.
  using Wanted = std::function<BlockMask(Generation, std::uint64_t round)>;

  explicit Carousel(const manifest::Geometry& geometry) : geometry_(geometry) {}

  // Up to so many consecutive blocks, as a batch without a number. Empty if none is due just now.
  std::optional<Batch> next(Instant now, std::size_t max_blocks, const Wanted& wanted_in);

 private:
  // Where it was at some time.
  struct Mark {
    Instant time;
    std::uint64_t position;
  };

  std::uint64_t end_at(Instant now);

  manifest::Geometry geometry_;
  std::uint64_t position_ = 0;  // In blocks, over all rounds.
  std::uint64_t settled_position_ = 0;
  std::deque<Mark> marks_;
};

}  // namespace freshet::multicast
