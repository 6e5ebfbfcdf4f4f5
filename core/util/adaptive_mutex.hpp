#pragma once

#include <chrono>
#include <mutex>

namespace freshet {

// For locks that many threads hold briefly. It spins before it sleeps: on a busy machine, a thread that has
// slept waits hundreds of microseconds for a core, even while others are idle.
class AdaptiveMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    for (const auto until = Clock::now() + kMaxSpin; Clock::now() < until;) {
      pause();
      if (mutex_.try_lock()) return;
    }
    mutex_.lock();
  }
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  using Clock = std::chrono::steady_clock;

  // A holder that takes longer has probably lost its core.
  static constexpr std::chrono::microseconds kMaxSpin{20};

  static void pause() {
#ifdef __x86_64__
    for (int i = 0; i < 4; ++i) __builtin_ia32_pause();
#endif
  }

  std::mutex mutex_;
};

}  // namespace freshet
