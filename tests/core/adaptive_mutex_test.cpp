#include "core/util/adaptive_mutex.hpp"

#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

TEST(AdaptiveMutex, ExcludesWhetherWaitersSpinOrSleep) {
  constexpr int kThreads = 4;
  constexpr int kTurns = 5000;
  AdaptiveMutex mutex;
  int count = 0;
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int turn = 0; turn < kTurns; ++turn) {
          const std::scoped_lock lock(mutex);
          const int before = count;
          if (turn % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
          count = before + 1;
        }
      });
    }
  }
  EXPECT_EQ(count, kThreads * kTurns);
}

}  // namespace
}  // namespace freshet::test
