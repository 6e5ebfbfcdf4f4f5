// How much is asked for or offered at once, and from which part of the share.
#pragma once

#include <algorithm>

#include "daemon/base/ids.hpp"

namespace freshet::swarm {

// Longer runs would save little more in messages and writes.
inline constexpr std::size_t kMaxRunLength = 32;

// A small part of a path's window, so that waiting for room for a whole run leaves the path full.
inline std::size_t run_length(std::size_t window) {
  return std::clamp<std::size_t>(window / 8, 1, kMaxRunLength);
}

// A file takes one writer at a time, which is good for about 2 GB/s. So on a path whose runs have grown long,
// they come in turn from distant parts of the share, which are mostly different files.
class Stripes {
 public:
  explicit Stripes(std::uint32_t generations) : generations_(generations) {}

  Generation next_start(std::size_t run) {
    if (run < kMaxRunLength / 2) return {};
    turn_ = (turn_ + 1) % kCount;
    return Generation{static_cast<std::uint32_t>(ceil_div(generations_ * turn_, kCount))};
  }

 private:
  static constexpr std::uint64_t kCount = 8;  // Enough writers for 100 GbE.

  std::uint64_t generations_;
  std::uint64_t turn_ = 0;
};

}  // namespace freshet::swarm
