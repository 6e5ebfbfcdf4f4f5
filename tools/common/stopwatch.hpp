#pragma once

#include <algorithm>
#include <utility>

#include "daemon/base/ids.hpp"

namespace freshet::tools {

// Measures time without progress, leaving out the time that the process was stopped or frozen. It must be
// read several times a second: a longer gap between two readings counts as kMaxStep.
class Stopwatch {
 public:
  static constexpr Duration kMaxStep = std::chrono::milliseconds(250);

  // For progress that shows in a count.
  Duration since_change(std::uint64_t count, Instant now = Clock::now()) {
    return at_most(std::exchange(count_, count) == count ? Duration::max() : Duration{}, now);
  }

  // For progress that another process has timed, with any stops included.
  Duration at_most(Duration limit, Instant now = Clock::now()) {
    elapsed_ = std::min(limit, elapsed_ + std::min(kMaxStep, now - std::exchange(read_at_, now)));
    return elapsed_;
  }

 private:
  std::uint64_t count_ = 0;
  Duration elapsed_{};
  Instant read_at_ = Clock::now();
};

}  // namespace freshet::tools
