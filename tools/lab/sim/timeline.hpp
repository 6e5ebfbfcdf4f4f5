#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "daemon/base/ids.hpp"

namespace freshet::lab {

// Virtual time. Events of one instant run in the order in which they were added.
class Timeline {
 public:
  static constexpr Instant kStart = Instant{} + std::chrono::hours(1);  // So that Instant{} is long ago.

  [[nodiscard]] Instant now() const { return now_; }

  void at(Instant time, std::function<void()> event) {
    if (free_slots_.empty()) {
      free_slots_.push_back(events_.size());
      events_.emplace_back();
    }
    events_[free_slots_.back()] = std::move(event);
    heap_.push_back({std::max(time, now_), added_++, free_slots_.back()});
    free_slots_.pop_back();
    std::ranges::push_heap(heap_, std::greater{});
  }

  void run_until(Instant end) {
    while (!heap_.empty() && heap_.front().time <= end) {
      std::ranges::pop_heap(heap_, std::greater{});
      const Entry next = heap_.back();
      heap_.pop_back();
      now_ = next.time;
      const std::function<void()> event = std::move(events_[next.slot]);
      free_slots_.push_back(next.slot);
      event();
    }
    now_ = end;
  }

 private:
  struct Entry {
    Instant time;
    std::uint64_t order;
    std::size_t slot;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  Instant now_ = kStart;
  std::uint64_t added_ = 0;
  std::vector<Entry> heap_;
  std::vector<std::function<void()>> events_;
  std::vector<std::size_t> free_slots_;
};

}  // namespace freshet::lab
