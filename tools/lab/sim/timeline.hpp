// Virtual time, on two cores. Nothing that one site does can reach another sooner than the network's delay,
// so two halves of the sites run that far ahead without each other. Events are ordered by time and then by
// who made them, so the outcome does not depend on the threads.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "daemon/base/ids.hpp"

namespace freshet::lab {

using Event = std::function<void()>;

class EventQueue {
 public:
  void add(Instant time, std::uint64_t order, Event event);
  [[nodiscard]] Instant next() const { return heap_.empty() ? kNever : heap_.front().time; }
  void run_before(Instant end);

  Instant now{};

 private:
  struct Entry {
    Instant time;
    std::uint64_t order;
    std::size_t slot;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  std::vector<Entry> heap_;
  std::vector<Event> events_;
  std::vector<std::size_t> free_slots_;
};

class Timeline {
  struct Half;

 public:
  static constexpr Instant kStart = Instant{} + std::chrono::hours(1);  // So that Instant{} is long ago.

  // A place whose events run one after another, and touch nothing of another's.
  class Site {
   public:
    [[nodiscard]] Instant now() const { return half_->queue.now; }
    void at(Instant time, Event event) {
      half_->queue.add(std::max(time, now()), next_order_++, std::move(event));
    }
    // No sooner than the delay from now.
    void send(const Site& to, Instant time, Event event);

   private:
    friend Timeline;
    Site(Half& half, std::uint64_t first_order) : half_(&half), next_order_(first_order) {}

    Half* half_;
    std::uint64_t next_order_;
  };

  Timeline(Duration delay, bool has_spare_core);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline() = default;

  [[nodiscard]] Duration delay() const { return delay_; }
  Site add_site();

  // These three are for the director, whose events run while all sites stand still.
  [[nodiscard]] Instant now() const { return director_.now; }
  void at(Instant time, Event event) { director_.add(time, directed_++, std::move(event)); }
  void run_until(Instant end);

 private:
  struct Crossing {
    Instant time;
    std::uint64_t order;
    Event event;
  };

  struct alignas(128) Half {
    EventQueue queue;
    std::vector<Crossing> outgoing;
    std::exception_ptr failure;
  };

  void run_halves(Instant end);
  void run_half(Half& half) const;
  void assist(const std::stop_token& stop);
  void set_clocks(Instant time);

  std::array<Half, 2> halves_;
  Duration delay_;
  bool has_spare_core_;
  EventQueue director_;
  std::uint64_t directed_ = 0;
  std::uint64_t sites_ = 0;
  Instant window_end_{};
  std::atomic<bool> is_assisting_ = false;
  std::jthread assistant_;
};

}  // namespace freshet::lab
