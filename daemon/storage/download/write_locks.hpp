#pragma once

#include <mutex>
#include <shared_mutex>
#include <span>
#include <thread>

#include "core/util/bytes.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::storage {

// Unlike std::shared_mutex, a steady flow of sharers cannot keep an exclusive owner waiting.
class FairSharedMutex {
 public:
  void lock() {
    const std::scoped_lock first_in_line(entrance_);
    mutex_.lock();
  }
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() { mutex_.unlock(); }

  void lock_shared() {
    const std::scoped_lock first_in_line(entrance_);
    mutex_.lock_shared();
  }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::mutex entrance_;
  std::shared_mutex mutex_;
};

// The next in line spins and the others sleep. So a file is never idle while a writer wakes, and unlike with
// the kernel's own lock, only one core is spent on waiting.
class WriterQueue {
 public:
  // The next in line first brings its bytes back into its core's cache, which shortens its turn.
  void lock(std::span<const ByteView> to_write) {
    if (mutex_.try_lock()) return;
    const std::scoped_lock next(line_);
    for (const ByteView piece : to_write) {
      for (std::size_t at = 0; at < piece.size(); at += kCacheLineBytes) __builtin_prefetch(&piece[at], 0, 2);
    }
    for (const Instant until = Clock::now() + kMaxSpin; Clock::now() < until; std::this_thread::yield()) {
      if (mutex_.try_lock()) return;
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  static constexpr std::size_t kCacheLineBytes = 64;
  // One batch takes about 250 microseconds to copy into the page cache.
  static constexpr Duration kMaxSpin = std::chrono::microseconds(400);

  std::mutex line_;
  std::mutex mutex_;
};

}  // namespace freshet::storage
