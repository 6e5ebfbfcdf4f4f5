// Whether recent work is worth an open GPU. It has no clock of its own.
#pragma once

#include <algorithm>
#include <chrono>

namespace freshet::gpu {

using TimePoint = std::chrono::steady_clock::time_point;

// What creating a context, building a table and releasing both cost, on a Hopper GPU.
inline constexpr double kOpeningSeconds = 0.25;

// Well within the promised 30 seconds, which also cover the last batch and the driver.
inline constexpr std::chrono::seconds kIdleTimeout{10};

// A leaky bucket of the CPU time that a GPU saves, or would have saved. It holds kOpeningSeconds and drains
// in kIdleTimeout. The GPU opens when it is full, and is released when it is empty. So work that saves under
// 0.25 / 10 = 2.5% of one core neither opens the GPU nor keeps it, however long it goes on.
class Demand {
 public:
  // True if the bucket is now full.
  bool add(TimePoint now, double saved_seconds) {
    const auto lasts = kIdleTimeout * std::clamp(saved_seconds / kOpeningSeconds, 0.0, 1.0);
    const TimePoint full = now + kIdleTimeout;
    empty_at_ = std::min(full, std::max(empty_at_, now) + std::chrono::round<TimePoint::duration>(lasts));
    return empty_at_ == full;
  }

  [[nodiscard]] TimePoint empty_at() const { return empty_at_; }

 private:
  TimePoint empty_at_ = TimePoint::min();
};

}  // namespace freshet::gpu
