#include "daemon/session/fetch_queue.hpp"

namespace freshet::session {
namespace {

// Longer than it takes to go round a dead peer or path, and well within a fetch's default timeout.
constexpr Duration kStallTime = std::chrono::seconds(8);

}  // namespace

FetchQueue::FetchQueue(net::Host& host, std::size_t places)
    : host_(host), places_(places), timer_(host.make_timer([this] { advance(); })) {}

void FetchQueue::join(Fetch& fetch) {
  waiting_.push_back(&fetch);
  if (!is_full()) return timer_->wake_soon();
  timer_->wake_by(host_.now() + kStallTime / 8);
}

void FetchQueue::leave(Fetch& fetch) {
  if (std::erase(admitted_, &fetch) > 0) return timer_->wake_soon();
  waiting_.remove(&fetch);
}

// A fetch with no source is admitted too if there is room, since all of it may be on the disk.
void FetchQueue::advance() {
  while (!waiting_.empty()) {
    auto next = std::ranges::find_if(waiting_, &Fetch::has_source);
    if (is_full()) {
      const auto stalled = std::ranges::max_element(admitted_, {}, &Fetch::time_without_progress);
      if (next == waiting_.end() || (*stalled)->time_without_progress() < kStallTime)
        return timer_->wake_by(host_.now() + kStallTime / 8);
      Fetch* evicted = *stalled;
      admitted_.erase(stalled);
      evicted->on_evicted();
    }
    if (next == waiting_.end()) next = waiting_.begin();
    admitted_.push_back(*next);
    waiting_.erase(next);
    admitted_.back()->on_admitted();
  }
}

}  // namespace freshet::session
