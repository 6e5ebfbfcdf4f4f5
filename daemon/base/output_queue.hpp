#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "daemon/base/console.hpp"

namespace freshet {

// Text on its way to a descriptor whose reader may be slow or absent. O_NONBLOCK would change the descriptor
// for every process that shares it, so a thread makes the writes. Thread-safe.
class OutputQueue {
 public:
  static constexpr std::size_t kMaxProgressBytes = std::size_t{4} << 10;
  static constexpr std::size_t kMaxEventBytes = std::size_t{4} << 20;

  using DescribeDropped = std::string (*)(std::size_t lines);

  OutputQueue(int descriptor, DescribeDropped describe_dropped)
      : descriptor_(descriptor), describe_dropped_(describe_dropped) {}

  // Waits a moment for a reader that has kept up so far, so that stdout and stderr stay in order.
  void post(std::string text, Importance importance);

  // These return 0, or the error number of the first result that was not written. EAGAIN stands for one that
  // is still queued.
  int write(std::string result);  // Posts it and flushes.
  int flush();
  [[nodiscard]] int result_error() const;

 private:
  struct Entry {
    std::string text;
    bool is_result = false;
    std::size_t dropped_lines = 0;  // In place of text.
  };

  void push(Entry entry);
  void write_entries(const std::stop_token& stop);

  int descriptor_;
  DescribeDropped describe_dropped_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Entry> entries_;
  std::size_t queued_bytes_ = 0;
  std::size_t queued_results_ = 0;
  std::uint64_t entries_pushed_ = 0;
  std::uint64_t entries_written_ = 0;
  int idle_flush_steps_ = 0;
  bool is_behind_ = false;
  int result_error_ = 0;
  std::jthread writer_;  // Started by the first post. Last, so that it is joined first.
};

}  // namespace freshet
