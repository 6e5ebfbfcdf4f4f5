#include "tools/lab/sim/timeline.hpp"

#include <algorithm>
#include <utility>

#include "core/util/cpu_features.hpp"

namespace freshet::lab {
namespace {

constexpr int kOrderBitsPerSite = 44;
constexpr std::uint64_t kSitesWorthTwoCores = 64;

}  // namespace

void EventQueue::add(Instant time, std::uint64_t order, Event event) {
  if (free_slots_.empty()) {
    free_slots_.push_back(events_.size());
    events_.emplace_back();
  }
  events_[free_slots_.back()] = std::move(event);
  heap_.push_back({time, order, free_slots_.back()});
  free_slots_.pop_back();
  std::ranges::push_heap(heap_, std::greater{});
}

void EventQueue::run_before(Instant end) {
  while (next() < end) {
    std::ranges::pop_heap(heap_, std::greater{});
    const Entry due = heap_.back();
    heap_.pop_back();
    now = due.time;
    const Event event = std::move(events_[due.slot]);
    free_slots_.push_back(due.slot);
    event();
  }
}

void Timeline::Site::send(const Site& to, Instant time, Event event) {
  if (to.half_ == half_) {
    at(time, std::move(event));
  } else {
    half_->outgoing.push_back({time, next_order_++, std::move(event)});
  }
}

Timeline::Timeline(Duration delay, bool has_spare_core)
    : delay_(std::max<Duration>(delay, std::chrono::microseconds(1))), has_spare_core_(has_spare_core) {
  set_clocks(kStart);
}

Timeline::Site Timeline::add_site() {
  if (++sites_ == kSitesWorthTwoCores && has_spare_core_ && usable_cores() > 1)
    assistant_ = std::jthread([this](const std::stop_token& stop) { assist(stop); });
  return {halves_.at(sites_ % 2), sites_ << kOrderBitsPerSite};
}

void Timeline::set_clocks(Instant time) {
  director_.now = halves_[0].queue.now = halves_[1].queue.now = time;
}

void Timeline::run_until(Instant end) {
  for (;;) {
    for (std::size_t from = 0; from < 2; ++from) {
      for (auto& [time, order, event] : halves_.at(from).outgoing)
        halves_.at(1 - from).queue.add(time, order, std::move(event));
      halves_.at(from).outgoing.clear();
    }
    const Instant next = std::min(halves_[0].queue.next(), halves_[1].queue.next());
    const Instant pause = std::min(director_.next(), end);
    if (next < pause) {
      run_halves(std::min(next + delay_, pause));
      continue;
    }
    set_clocks(pause);
    if (pause == end) return;
    director_.run_before(pause + Duration{1});
  }
}

void Timeline::run_half(Half& half) const {
  try {
    half.queue.run_before(window_end_);
  } catch (...) {
    half.failure = std::current_exception();
  }
}

// A window is over in well under a millisecond, so neither thread sleeps.
void Timeline::run_halves(Instant end) {
  window_end_ = end;
  const bool shares_work =
      assistant_.joinable() && halves_[0].queue.next() < end && halves_[1].queue.next() < end;
  is_assisting_ = shares_work;
  run_half(halves_[0]);
  if (!shares_work) run_half(halves_[1]);
  while (is_assisting_) std::this_thread::yield();
  for (Half& half : halves_) {
    if (half.failure) std::rethrow_exception(std::exchange(half.failure, nullptr));
  }
}

void Timeline::assist(const std::stop_token& stop) {
  for (; !stop.stop_requested(); std::this_thread::yield()) {
    if (!is_assisting_) continue;
    run_half(halves_[1]);
    is_assisting_ = false;
  }
}

}  // namespace freshet::lab
