#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "daemon/base/block_mask.hpp"
#include "daemon/multicast/layout.hpp"

namespace freshet::multicast {

// Goes round a share and picks the blocks to send. The first round has all that any listener lacks. Later
// rounds have only what several lack, since one listener is served as well by the swarm.
class Carousel {
 public:
  // The blocks of a generation that more than so many listeners lack.
  using Lacked = std::function<BlockMask(Generation, std::size_t by_over)>;

  explicit Carousel(const manifest::Geometry& geometry) : geometry_(geometry) {}

  // Up to so many consecutive blocks, as a batch without a number. Empty if none is due just now.
  std::optional<Batch> next(Instant now, std::size_t max_blocks, const Lacked& lacked);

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
