#include "gpu/device/memory_pool.hpp"

#include <thread>

#include <gtest/gtest.h>
#include <sched.h>

#include "core/util/random.hpp"

namespace freshet::test {
namespace {

using gpu::Buffer;
using gpu::kBufferSlack;

constexpr std::size_t kSlab = 4096;

// Its slabs lie end to end, as a driver's may.
class MemoryPool : public testing::Test {
 protected:
  std::shared_ptr<gpu::MemoryPool> make_pool(std::size_t limit_slabs) {
    const auto source = [this](std::size_t bytes) -> gpu::MemoryPool::Slab {
      if (used + bytes > arena.size()) return nullptr;
      ++live_slabs;
      return {&arena[std::exchange(used, used + bytes)], [this](std::uint8_t*) { --live_slabs; }};
    };
    return std::make_shared<gpu::MemoryPool>(source, kSlab, limit_slabs * kSlab);
  }

  Bytes arena = Bytes(64 * kSlab);
  std::size_t used = 0;
  int live_slabs = 0;
};

TEST_F(MemoryPool, BuffersNeverOverlapAndFreedOnesJoinUp) {
  const auto pool = make_pool(64);
  Rng rng(1);
  std::vector<std::pair<Buffer, Bytes>> held(40);
  for (int step = 0; step < 5000; ++step) {
    auto& [buffer, expected] = held[rng.below(held.size())];
    ASSERT_TRUE(std::equal(expected.begin(), expected.end(), buffer.get()));
    const std::size_t size = rng.below(1500);
    buffer = pool->try_take(size);
    ASSERT_TRUE(buffer);
    ASSERT_EQ((buffer.get() - arena.data()) % gpu::kBufferAlignment, 0);
    expected = rng.bytes(size + kBufferSlack);
    std::ranges::copy(expected, buffer.get());
  }
  held.clear();
  const int slabs = live_slabs;
  for (int i = 0; i < slabs; ++i) held.emplace_back(pool->try_take(kSlab - kBufferSlack), Bytes());
  EXPECT_EQ(live_slabs, slabs);
}

TEST_F(MemoryPool, TheBufferReturnedLastOnACoreServesItsNextRequestOfThatSize) {
  const std::jthread on_one_core([this] {
    cpu_set_t core{};
    CPU_SET(sched_getcpu(), &core);
    ASSERT_EQ(sched_setaffinity(0, sizeof core, &core), 0);
    const auto pool = make_pool(1);
    Buffer first = pool->try_take(100);
    Buffer second = pool->try_take(100);
    const std::uint8_t* warmest = second.get();
    first.reset();
    second.reset();
    EXPECT_EQ(pool->try_take(100).get(), warmest);
  });
}

TEST_F(MemoryPool, ThreadsThatTradeBuffersNeverShareOneAndLoseNone) {
  const auto pool = make_pool(1);
  std::array<Buffer, 8> traded;
  for (Buffer& buffer : traded) buffer = pool->try_take(1);
  std::mutex trading;
  {
    std::array<std::jthread, 4> threads;
    for (std::size_t t = 0; t < threads.size(); ++t) {
      threads[t] = std::jthread([&, mark = static_cast<std::uint8_t>(t)] {
        for (std::size_t step = 0; step < 5000; ++step) {
          Buffer buffer = pool->try_take(1);
          if (!buffer) continue;  // Another thread was joining the free ones up.
          *buffer = mark;
          if (step % 64 == 0) std::this_thread::yield();
          ASSERT_EQ(*buffer, mark);
          const std::scoped_lock lock(trading);
          buffer.swap(traded[step % traded.size()]);
        }
      });
    }
  }
  pool->stop_recycling();
  traded = {};
  EXPECT_EQ(live_slabs, 0);
}

TEST_F(MemoryPool, AtItsLimitItTradesIdleSlabsAndThenRefuses) {
  const auto pool = make_pool(2);
  Buffer first = pool->try_take(3000);
  Buffer second = pool->try_take(3000);
  EXPECT_FALSE(pool->try_take(3000));
  first.reset();
  second.reset();
  EXPECT_TRUE(pool->try_take(6000));
  EXPECT_EQ(live_slabs, 1);
}

TEST_F(MemoryPool, ARefusalByTheSourceCostsNoBudget) {
  const auto pool = make_pool(100);
  EXPECT_FALSE(pool->try_take(90 * kSlab));
  EXPECT_TRUE(pool->try_take(50 * kSlab));
}

TEST_F(MemoryPool, OnceItStopsRecyclingItKeepsOnlySlabsInUse) {
  const auto pool = make_pool(3);
  Buffer first = pool->try_take(1500);
  Buffer neighbour = pool->try_take(1500);
  const Buffer other = pool->try_take(3000);
  pool->try_take(3000).reset();
  ASSERT_EQ(live_slabs, 3);
  pool->stop_recycling();
  EXPECT_EQ(live_slabs, 2);
  first.reset();
  EXPECT_EQ(live_slabs, 2);
  neighbour.reset();
  EXPECT_EQ(live_slabs, 1);
}

TEST_F(MemoryPool, ABufferKeepsItsSlabAlive) {
  {
    const Buffer buffer = make_pool(1)->try_take(1);
    EXPECT_EQ(live_slabs, 1);
  }
  EXPECT_EQ(live_slabs, 0);
}

}  // namespace
}  // namespace freshet::test
