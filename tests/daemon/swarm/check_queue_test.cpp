#include "daemon/swarm/receive/check_queue.hpp"

#include <gtest/gtest.h>

namespace freshet::swarm {
namespace {

constexpr Instant kNow{};

void push_folded(CheckQueue& queue, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) queue.push(kNow, {}, CheckQueue::Priority::kRelaxed);
}

TEST(CheckQueue, AFullBatchHasMoreFoldedBlocksTheLargerAPacketIs) {
  for (const auto& [packet_bytes, blocks] : {std::pair{512U, 4U}, {16U << 10, 32U}, {64U << 10, 128U}}) {
    Rng rng(1);
    CheckQueue queue(1, packet_bytes, rng);
    queue.set_full_batch(4);
    push_folded(queue, blocks - 1);
    EXPECT_TRUE(queue.take_due(kNow, false, false).empty());
    push_folded(queue, 1);
    EXPECT_EQ(queue.take_due(kNow, false, false).at(0).packets.size(), blocks);
  }
}

TEST(CheckQueue, OnlyTheLastShortBatchStartsBesideARunningOne) {
  Rng rng(1);
  CheckQueue queue(2, 64 << 10, rng);
  queue.set_full_batch(4);
  push_folded(queue, 1);
  ASSERT_EQ(queue.take_due(kNow, true, false).size(), 1U);
  EXPECT_TRUE(queue.take_due(kNow, true, true).empty());
  push_folded(queue, 1);
  EXPECT_TRUE(queue.take_due(kNow, true, false).empty());
  EXPECT_EQ(queue.take_due(kNow, false, true).size(), 1U);
  push_folded(queue, 1);
  EXPECT_TRUE(queue.take_due(kNow, false, true).empty()) << "both workers are busy";
}

}  // namespace
}  // namespace freshet::swarm
