#include "daemon/base/output_queue.hpp"

#include <cerrno>

#include <poll.h>
#include <unistd.h>

#include "daemon/base/stop_signals.hpp"

namespace freshet {
namespace {

constexpr std::chrono::milliseconds kPostTimeout{100};
// A flush gives up after 3 s. It counts steps, so that time spent stopped is left out.
constexpr std::chrono::milliseconds kFlushStep{50};
constexpr int kMaxIdleFlushSteps = 60;

// Returns 0 or the error number.
int write_whole_text(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd room{.fd = descriptor, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

void OutputQueue::post(std::string text, Importance importance) {
  std::unique_lock lock(mutex_);
  if (importance == Importance::kProgress) {
    if (queued_bytes_ < kMaxProgressBytes) push({std::move(text)});
    return;
  }
  if (importance == Importance::kEvent && queued_bytes_ >= kMaxEventBytes) {
    if (entries_.back().dropped_lines == 0) push({});
    ++entries_.back().dropped_lines;
    return;
  }
  push({std::move(text), importance == Importance::kResult});
  const auto is_written = [this, number = entries_pushed_] { return entries_written_ >= number; };
  if (!is_behind_) is_behind_ = !changed_.wait_for(lock, kPostTimeout, is_written);
}

int OutputQueue::write(std::string result) {
  std::unique_lock lock(mutex_);
  if (!writer_.joinable()) return write_whole_text(descriptor_, result);
  push({std::move(result), true});
  lock.unlock();
  return flush();
}

int OutputQueue::flush() {
  std::unique_lock lock(mutex_);
  while (entries_written_ < entries_pushed_) {
    if (queued_results_ > 0 && !is_stop_requested()) idle_flush_steps_ = 0;
    if (idle_flush_steps_ >= kMaxIdleFlushSteps) break;
    if (changed_.wait_for(lock, kFlushStep) == std::cv_status::timeout) ++idle_flush_steps_;
  }
  return result_error_ == 0 && queued_results_ > 0 ? EAGAIN : result_error_;
}

int OutputQueue::result_error() const {
  const std::scoped_lock lock(mutex_);
  return result_error_;
}

void OutputQueue::push(Entry entry) {
  if (!writer_.joinable())
    writer_ = std::jthread([this](const std::stop_token& stop) { write_entries(stop); });
  const Entry& pushed = entries_.emplace_back(std::move(entry));
  queued_bytes_ += pushed.text.size();
  queued_results_ += pushed.is_result ? 1 : 0;
  ++entries_pushed_;
  changed_.notify_all();
}

void OutputQueue::write_entries(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !entries_.empty(); })) {
    const Entry entry = std::move(entries_.front());
    entries_.pop_front();
    queued_bytes_ -= entry.text.size();
    lock.unlock();
    const int error_number = write_whole_text(
        descriptor_, entry.dropped_lines > 0 ? describe_dropped_(entry.dropped_lines) : entry.text);
    lock.lock();
    if (entry.is_result) {
      --queued_results_;
      if (result_error_ == 0) result_error_ = error_number;
    }
    ++entries_written_;
    idle_flush_steps_ = 0;
    if (entries_.empty()) is_behind_ = false;
    changed_.notify_all();
  }
}

}  // namespace freshet
