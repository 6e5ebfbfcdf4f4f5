#include <bit>

#include <gtest/gtest.h>

#include "tests/daemon/swarm/test_swarm.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;
using Settings = TestSwarm::PeerSettings;

constexpr std::size_t kKeptBlocks = 100;
constexpr std::size_t kHoleStart = 10;
constexpr std::size_t kHoleBlocks = 25;

Bytes content_with_a_hole() {
  Bytes content = Rng(1).bytes(kKeptBlocks * kSourceWordBytes);
  std::fill_n(&content[kHoleStart * kSourceWordBytes], kHoleBlocks * kSourceWordBytes, 0);
  return content;
}

// The keepers know only the seed, so all that they hold is its deposits.
class DurabilityPlanner : public testing::Test {
 protected:
  void add_seed(std::size_t losses) { swarm.add({.is_seed = true, .losses_to_survive = losses}); }

  void add_keepers(std::size_t count, const Settings& settings = {}) {
    for (std::size_t i = 0; i < count; ++i) TestSwarm::connect(swarm[0], swarm.add(settings));
  }

  [[nodiscard]] swarm::Safety safety() { return swarm[0].status().safety.value(); }
  bool becomes_safe() {
    return swarm.run_until([&] { return safety().is_safe; });
  }

  // By elimination on what the keepers really hold, for every set of survivors.
  void expect_full_rank_without_any(std::size_t losses) {
    const std::size_t keepers = swarm.size() - 1;
    for (unsigned lost = 0; lost < 1U << keepers; ++lost) {
      if (static_cast<std::size_t>(std::popcount(lost)) != losses) continue;
      for (std::uint32_t index = 0; index < swarm.geometry().generations(); ++index) {
        EXPECT_TRUE(span_without(lost, Generation{index}).is_full()) << lost << " " << index;
      }
    }
  }

  TestSwarm swarm{content_with_a_hole(), small_blocks(1, 16), 1};

 private:
  Subspace span_without(unsigned lost, Generation generation) {
    const std::size_t blocks = swarm.geometry().blocks_in(generation);
    Subspace span(blocks);
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::uint64_t index = raw(swarm.geometry().block(generation, block));
      if (index >= kHoleStart && index < kHoleStart + kHoleBlocks) span.insert_unit(block);
    }
    for (std::size_t i = 1; i < swarm.size(); ++i) {
      if ((lost >> (i - 1) & 1) != 0) continue;
      for (const swarm::Check::Packet& packet : swarm[i].kept) {
        if (swarm.geometry().generation_of(packet.first_block) == generation) span.insert(packet.vector);
      }
    }
    return span;
  }
};

TEST_F(DurabilityPlanner, AnySurvivorsHoldEverythingAfterLittleMoreThanNOverNMinusKCopies) {
  add_seed(3);
  add_keepers(7);
  ASSERT_TRUE(becomes_safe());
  expect_full_rank_without_any(3);
  EXPECT_EQ(safety().needed_blocks, 75U);
  EXPECT_LE(swarm[0].counters().packets_sent, 75 * 7 / 4 + 7);
}

TEST_F(DurabilityPlanner, WithTooFewPeersItWaitsAndServesThem) {
  add_seed(2);
  add_keepers(2);
  ASSERT_TRUE(swarm.run_to_the_end());
  EXPECT_FALSE(becomes_safe());
  EXPECT_EQ(safety().assured_blocks, 0U);
  add_keepers(1);
  ASSERT_TRUE(becomes_safe());
  expect_full_rank_without_any(2);
}

TEST_F(DurabilityPlanner, SeedsThatAreAllToLeaveDoNotCountOnEachOther) {
  add_seed(0);
  add_keepers(1, {.is_seed = true, .losses_to_survive = 0});
  EXPECT_FALSE(becomes_safe());
}

TEST_F(DurabilityPlanner, WhatIsNotConfirmedCountsForNothing) {
  add_seed(1);
  add_keepers(1);
  add_keepers(3, {.rewrite = [](protocol::Update& update) {
                update.stored_offers.clear();
                update.stored_runs.clear();
              }});
  EXPECT_FALSE(becomes_safe());
  add_keepers(1);
  EXPECT_TRUE(becomes_safe());
}

TEST_F(DurabilityPlanner, ASlowOrFrozenKeeperIsMadeUpFor) {
  add_seed(1);
  add_keepers(4);
  add_keepers(1, {.receive_time = 2s});
  swarm.run_for(20ms);
  swarm.freeze(swarm[1]);
  ASSERT_TRUE(becomes_safe());
  expect_full_rank_without_any(1);
  EXPECT_LT(swarm.elapsed(), 10s);
}

TEST_F(DurabilityPlanner, AKeeperThatLeavesTakesItsShareWithIt) {
  add_seed(1);
  add_keepers(5);
  ASSERT_TRUE(becomes_safe());
  swarm.isolate(swarm[5]);
  EXPECT_FALSE(safety().is_safe);
  EXPECT_TRUE(becomes_safe());
}

TEST_F(DurabilityPlanner, FetchersThatFinishedAndWentCountOnceNobodyLacksAnything) {
  add_seed(1);
  for (std::size_t i = 1; i <= 2; ++i) {
    EXPECT_FALSE(safety().is_safe);
    add_keepers(1);
    swarm.run_for(2s);
    swarm.isolate(swarm[i]);
  }
  EXPECT_TRUE(safety().is_safe);
  add_keepers(1);
  EXPECT_TRUE(swarm.run_until([&] { return !safety().is_safe; }, 1ms));
}

}  // namespace
}  // namespace freshet::test
