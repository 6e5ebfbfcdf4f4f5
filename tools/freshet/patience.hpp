#pragma once

#include <utility>

#include "tools/common/peer.hpp"

namespace freshet::tools {

// Tells how long a count has stood still.
class Stopwatch {
 public:
  Duration since_change(std::uint64_t count) {
    const Instant now = Clock::now();
    if (std::exchange(count_, count) != count) changed_ = now;
    return now - changed_;
  }

 private:
  std::uint64_t count_ = 0;
  Instant changed_ = Clock::now();
};

// Says what a peer that gets nothing is waiting for, and in the end gives up.
class Patience {
 public:
  // A timeout of 0 is never.
  Patience(Peer& peer, double timeout_seconds) : peer_(peer), timeout_seconds_(timeout_seconds) {}

  // Throws Error at the timeout.
  void watch(const node::ShareStatus& status);

 private:
  Peer& peer_;
  double timeout_seconds_;
  Stopwatch progress_;
  Instant next_look_{};
  std::string told_;
};

}  // namespace freshet::tools
