// The scheduling rules, each held by a swarm in virtual time. The bounds are on the model, and the same run
// gives the same figures; what real links do is for tools/swarm-bench to say.
#include <utility>

#include <gtest/gtest.h>

#include "tests/daemon/swarm/test_swarm.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;
using swarm::Coding;
using Peer = TestSwarm::Peer;
using Settings = TestSwarm::PeerSettings;

constexpr std::size_t kScheduledBlocks = 960;
constexpr std::size_t kScheduledBlockBytes = kSourceWordBytes;
constexpr Duration kPacketTime = 5ms;

class Scheduling : public testing::TestWithParam<Coding> {
 protected:
  static Settings link(Duration up = kPacketTime, Duration down = kPacketTime) {
    return {.coding = GetParam(), .packet_time = up, .receive_time = down};
  }

  static bool is_dense() { return GetParam() == Coding::kDense; }

  // The first peer added is the seed.
  void add(std::size_t count, Settings settings = link()) {
    for (std::size_t i = 0; i < count; ++i) {
      settings.is_seed = swarm->size() == 0;
      swarm->add(settings);
    }
  }

  // The time to the end, over that of one copy on a link with this time for a packet.
  double finish(Duration packet_time = kPacketTime) {
    EXPECT_TRUE(swarm->run_to_the_end());
    return to_seconds(swarm->elapsed()) / (kScheduledBlocks * to_seconds(packet_time));
  }

  // It freezes as it tells all seven others of a block from the seed, so they are sure to ask it in vain.
  double finish_after_freeze_at(int percent) {
    add(9);
    swarm->connect_all();
    swarm->run_for(kScheduledBlocks * kPacketTime * percent / 100);
    Peer& peer = (*swarm)[1];
    std::size_t sent = peer.messages_sent;
    EXPECT_TRUE(
        swarm->run_until([&] { return std::exchange(sent, peer.messages_sent) + 7 <= peer.messages_sent; }));
    swarm->freeze(peer);
    return finish();
  }

  void connect_to_earlier(std::size_t late) {
    for (std::size_t other = 0; other < late; ++other) TestSwarm::connect((*swarm)[late], (*swarm)[other]);
  }

  // Peers 5 and 6, of which the last has just joined.
  void expect_joiners_served_by_peers() {
    const Duration joined = swarm->elapsed();
    EXPECT_LT(finish() - to_seconds(joined) / to_seconds(kScheduledBlocks * kPacketTime), 1.03);
    EXPECT_LT((*swarm)[5].from_seeds + (*swarm)[6].from_seeds, kScheduledBlocks / 10);
  }

  // The joiner's time, over that of one copy. It meets no seed, but one quick peer and some slow ones, whose
  // uplinks take these multiples of kPacketTime.
  double join_finished_peers(int quick, int slow, std::size_t slow_peers) {
    SetUp();
    add(1);
    add(1, link(quick * kPacketTime));
    add(slow_peers, link(slow * kPacketTime));
    swarm->connect_all();
    const double before = finish();
    Peer& joiner = swarm->add(link());
    for (std::size_t i = 1; i < joiner.index; ++i) TestSwarm::connect(joiner, (*swarm)[i]);
    return finish() - before;
  }

  double seed_copies() { return static_cast<double>((*swarm)[0].counters().packets_sent) / kScheduledBlocks; }

  std::uint64_t total(std::uint64_t swarm::Counters::* counter) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < swarm->size(); ++i) sum += (*swarm)[i].counters().*counter;
    return sum;
  }

  // Before any peer is added.
  void set_delay(Duration delay) {
    swarm.emplace(Rng(7).bytes(kScheduledBlocks * kScheduledBlockBytes), small_blocks(1, 32), 1,
                  TestSwarm::Network{delay});
  }
  void SetUp() override { set_delay(300us); }

  std::optional<TestSwarm> swarm;
};

INSTANTIATE_TEST_SUITE_P(, Scheduling, testing::Values(Coding::kAdaptive, Coding::kDense),
                         [](const auto& mode) {
                           return mode.param == Coding::kDense ? "Dense" : "Adaptive";
                         });

TEST_P(Scheduling, EqualPeersTakeOneCopyOfTimeAndOfTheSeed) {
  add(9);
  swarm->connect_all();
  EXPECT_LT(finish(), 1.04);
  EXPECT_LT(seed_copies(), 1.02);
  EXPECT_LT(total(&swarm::Counters::packets_useless), 8U);
  EXPECT_LT((*swarm)[1].messages_sent, (is_dense() ? 6 : 3) * kScheduledBlocks);
}

TEST_P(Scheduling, PeersWithTheSameSourcesDeclineFewerOffersThanTheyReceivePackets) {
  add(9);
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  EXPECT_LT(total(&swarm::Counters::offers_refused), total(&swarm::Counters::packets_received));
}

TEST_P(Scheduling, FourNeighboursEachAreEnough) {
  constexpr std::size_t kFetchers = 13;
  add(1 + kFetchers);
  for (std::size_t i = 0; i < kFetchers; ++i) {
    TestSwarm::connect((*swarm)[0], (*swarm)[1 + i]);
    for (const std::size_t step : {1, 5})
      TestSwarm::connect((*swarm)[1 + i], (*swarm)[1 + (i + step) % kFetchers]);
  }
  EXPECT_LT(finish(), 1.08);
}

TEST_P(Scheduling, ASlowLinkIsKeptBusyWithAShortQueue) {
  add(2, link(50ms, 50ms));
  swarm->connect_all();
  EXPECT_LT(finish(50ms), 1.005);
  EXPECT_LE((*swarm)[0].longest_queue, 12 * 50ms);
}

TEST_P(Scheduling, ALongFastLinkIsFilledWithinAFewRoundTrips) {
  set_delay(10ms);
  add(2, link(500us, 500us));
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  EXPECT_LT(swarm->elapsed(), kScheduledBlocks * 500us + 12 * 20ms);
}

TEST_P(Scheduling, DelayAddsOnlyRoundTrips) {
  set_delay(20ms);
  add(9);
  swarm->connect_all();
  EXPECT_LT(finish(), is_dense() ? 1.15 : 1.1);
}

TEST_P(Scheduling, FastUplinksGetNewDataFirst) {
  add(1);
  add(4, link(kPacketTime / 2));
  add(4, link(10 * kPacketTime));
  swarm->connect_all();
  EXPECT_LT(finish(), 1.1);
  std::size_t to_the_slow = 0;
  for (std::size_t i = 5; i <= 8; ++i) to_the_slow += (*swarm)[i].from_seeds;
  EXPECT_LT(to_the_slow, kScheduledBlocks / 4);
}

TEST_P(Scheduling, TheSeedHelpsWhereUplinksAreTooFew) {
  add(1);
  add(8, link(4 * kPacketTime));
  swarm->connect_all();
  // Eight copies over one whole uplink and eight quarters.
  EXPECT_LT(finish(kPacketTime * 8 / 3), 1.08);
}

TEST_P(Scheduling, PeersThatShareTooFewUplinksFinishTogether) {
  add(1, link(kPacketTime / 2));
  for (const int slowness : {1, 2, 4, 6, 8}) add(1, link(slowness * kPacketTime, kPacketTime / 2));
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  for (std::size_t i = 1; i < swarm->size(); ++i)
    EXPECT_GT(to_seconds((*swarm)[i].finished.value()) / to_seconds(swarm->elapsed()), 0.9) << i;
}

TEST_P(Scheduling, ASlowSeedSendsOneCopy) {
  add(1, link(4 * kPacketTime));
  add(4);
  swarm->connect_all();
  EXPECT_LT(finish(4 * kPacketTime), 1.03);
}

TEST_P(Scheduling, ASlowDownlinkHoldsUpNobodyElse) {
  add(8);
  add(1, link(kPacketTime, 8 * kPacketTime));
  swarm->connect_all();
  EXPECT_LT(finish(8 * kPacketTime), 1.02);
  EXPECT_LT((*swarm)[1].finished, kScheduledBlocks * kPacketTime * 106 / 100);
}

TEST_P(Scheduling, APeerThatOnlyTakesSoonGetsNothingNew) {
  add(8);
  Settings taker = link();
  taker.gives = false;
  add(1, taker);
  swarm->connect_all();
  EXPECT_LT(finish(), 1.1);
  EXPECT_LT((*swarm)[8].from_seeds, kScheduledBlocks / 16);
}

TEST_P(Scheduling, FreeRidersHardlySlowThoseWhoGiveAndStillFinish) {
  add(9);
  Settings taker = link();
  taker.gives = false;
  add(4, taker);
  swarm->connect_all();
  finish();
  for (std::size_t peer = 1; peer < swarm->size(); ++peer) EXPECT_TRUE((*swarm)[peer].finished) << peer;
  for (std::size_t giver = 1; giver < 9; ++giver)
    EXPECT_LT((*swarm)[giver].finished, kScheduledBlocks * kPacketTime * 11 / 10) << giver;
}

TEST_P(Scheduling, APeerThatFreezesNearTheEndLeavesNoTail) {
  EXPECT_LT(finish_after_freeze_at(95), 1.08);
  EXPECT_GT(total(&swarm::Counters::packets_coded), 0U);
}

TEST_P(Scheduling, AFreezeALittleSoonerOrLaterLeavesNoTailEither) {
  for (const int percent : {93, 94, 96, 97}) {
    SetUp();
    EXPECT_LT(finish_after_freeze_at(percent), 1.08) << percent;
    EXPECT_GT(total(&swarm::Counters::packets_coded), 0U) << percent;
  }
}

TEST_P(Scheduling, APeerThatFreezesAtOnceDoesNotStarveTheOnlyOther) {
  add(3);
  swarm->connect_all();
  swarm->run_for(10ms);
  swarm->freeze((*swarm)[1]);
  EXPECT_LT(finish(), 1.3);
}

TEST_P(Scheduling, LateJoinersAreServedByPeers) {
  add(5);
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  add(2);
  for (std::size_t late = 5; late <= 6; ++late) connect_to_earlier(late);
  expect_joiners_served_by_peers();
}

TEST_P(Scheduling, ALateJoinerThatTrailsAnotherIsServedByPeersToo) {
  add(5);
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  for (std::size_t late = 5; late <= 6; ++late) {
    swarm->run_for(40 * kPacketTime);
    add(1);
    connect_to_earlier(late);
  }
  expect_joiners_served_by_peers();
}

TEST_P(Scheduling, ALateJoinerUsesSlowUplinksWhereTheQuickestIsNotEnough) {
  EXPECT_LT(join_finished_peers(2, 5, 3), 1.03);
  EXPECT_LT(join_finished_peers(2, 12, 7), 1.03);
  EXPECT_LT(join_finished_peers(3, 10, 8), 1.03);
  EXPECT_LT(join_finished_peers(4, 9, 8), 1.03);
}

TEST_P(Scheduling, ALateJoinerLeavesItsLastBlocksToTheQuickestUplink) {
  EXPECT_LT(join_finished_peers(1, 50, 3), 1.02);
}

TEST_P(Scheduling, PeersThatCannotReachEachOtherKeepTheSeedBusy) {
  add(4);
  for (std::size_t i = 1; i <= 3; ++i) TestSwarm::connect((*swarm)[0], (*swarm)[i]);
  EXPECT_LT(finish(3 * kPacketTime), 1.03);
}

TEST_P(Scheduling, TwoSeedsShareTheWork) {
  add(1, link(2 * kPacketTime));
  Settings second = link(2 * kPacketTime);
  second.is_seed = true;
  swarm->add(second);
  add(4);
  for (std::size_t i = 2; i < swarm->size(); ++i) {
    for (std::size_t other = 0; other < i; ++other) TestSwarm::connect((*swarm)[i], (*swarm)[other]);
  }
  EXPECT_LT(finish(), 1.25);
}

TEST_P(Scheduling, APeerThatRefusesEverythingDoesNotStarveTheOnlyOther) {
  add(2);
  Settings contrary = link();
  contrary.declines_offers = true;
  add(1, contrary);
  TestSwarm::connect((*swarm)[0], (*swarm)[1]);
  TestSwarm::connect((*swarm)[0], (*swarm)[2]);
  ASSERT_TRUE(swarm->run_until([&] { return (*swarm)[1].finished.has_value(); }));
  EXPECT_LT(swarm->elapsed(), kScheduledBlocks * kPacketTime * 11 / 10);
}

TEST_P(Scheduling, PeersThatWithholdCreditsDoNotHoldUpTheSeed) {
  add(3);
  Settings dawdler = link();
  dawdler.rewrite = [](protocol::Update& update) { update.credits.clear(); };
  add(4, dawdler);
  swarm->connect_all();
  EXPECT_LT(finish(), 1.1);
}

TEST_P(Scheduling, PeersThatLeaveOffersUnansweredDoNotFillTheSeedsWindow) {
  add(3);
  Settings dawdler = link();
  dawdler.ignores_seeds = true;
  add(4, dawdler);
  swarm->connect_all();
  swarm->run_for(kScheduledBlocks * kPacketTime);
  EXPECT_GT(seed_copies(), 0.93);
  EXPECT_TRUE(swarm->run_to_the_end());
}

TEST_P(Scheduling, NeighboursThatAskAndNeverReadDoNotSilenceARelay) {
  add(3);
  Settings clogged = link();
  clogged.reads_payloads = false;
  add(2, clogged);
  for (const std::size_t other : {0, 2, 3, 4}) TestSwarm::connect((*swarm)[1], (*swarm)[other]);
  ASSERT_TRUE(swarm->run_until([&] { return (*swarm)[2].finished.has_value(); }));
  EXPECT_LT(swarm->elapsed(), kScheduledBlocks * kPacketTime * 11 / 10);
}

// Links ten times as fast as the others here.
class FastSwarm : public testing::Test {
 protected:
  static constexpr std::size_t kBlocks = 10 * kScheduledBlocks;
  static constexpr Duration kFastTime = kPacketTime / 10;

  void start(Duration uplink_of_last = kFastTime) {
    for (std::size_t i = 0; i < 9; ++i) {
      swarm.add(
          {.is_seed = i == 0, .packet_time = i == 8 ? uplink_of_last : kFastTime, .receive_time = kFastTime});
    }
    swarm.connect_all();
  }

  double finish() {
    EXPECT_TRUE(swarm.run_to_the_end());
    return to_seconds(swarm.elapsed()) / to_seconds(kBlocks * kFastTime);
  }

  TestSwarm swarm{Rng(7).bytes(kBlocks * kScheduledBlockBytes), small_blocks(1, 32), 1};
};

TEST_F(FastSwarm, NeedsNoMoreMessagesThanASlowOne) {
  start();
  EXPECT_LT(finish(), 1.04);
  EXPECT_LT(swarm[1].messages_sent, 3 * kScheduledBlocks);
  EXPECT_LT(swarm[0].counters().packets_sent, kBlocks * 102 / 100);
}

TEST_F(FastSwarm, IsNotHeldUpByRunsFromASlowUplink) {
  start(100 * kFastTime);
  EXPECT_LT(finish(), 1.08);
}

TEST_F(FastSwarm, PassesOnWhatHasComeOfAFrozenPeersRuns) {
  start();
  swarm.run_for(kBlocks * kFastTime * 95 / 100);
  swarm.freeze(swarm[1]);
  EXPECT_LT(finish(), 1.08);
}

// As when a fetcher's disk stalls, and all that was under way is then stored at once.
TEST(FastPath, GoesOnAfterAStallWithTheWidestWindow) {
  TestSwarm swarm(Rng(1).bytes(12'000 * kScheduledBlockBytes), small_blocks(1, 4), 1, {.delay = 3ms});
  swarm.add({.is_seed = true, .packet_time = 20us});
  swarm.add({.packet_time = 20us});
  swarm.connect_all();
  ASSERT_TRUE(swarm.run_until([&] { return swarm.blocks_held(swarm[1]) > 6000; }));
  swarm.freeze(swarm[1], 3s);
  EXPECT_TRUE(swarm.run_to_the_end());
  EXPECT_EQ(swarm[1].status().peers, 1U);
}

// The bytes a second of a link that takes this long for a packet.
double rate_of(Duration packet_time, Coding coding) {
  return static_cast<double>(coding == Coding::kDense ? kCodedWordBytes : kScheduledBlockBytes) /
         to_seconds(packet_time);
}

TEST_P(Scheduling, AnUploadLimitIsHeld) {
  Settings limited = link();
  limited.up_limit = rate_of(4 * kPacketTime, GetParam());
  add(1, limited);
  add(3);
  swarm->connect_all();
  const double time = finish(4 * kPacketTime);
  EXPECT_NEAR(time, seed_copies(), 0.02);
  EXPECT_LT(seed_copies(), 1.02);
}

TEST_P(Scheduling, ADownloadLimitIsHeldAndSlowsNobodyElse) {
  add(4);
  Settings limited = link();
  limited.down_limit = rate_of(4 * kPacketTime, GetParam());
  add(1, limited);
  swarm->connect_all();
  EXPECT_NEAR(finish(4 * kPacketTime), 1, 0.02);
  EXPECT_LT((*swarm)[1].finished, kScheduledBlocks * kPacketTime * 106 / 100);
}

TEST_P(Scheduling, APeerWhoseLimitLetsNothingOutCostsLittle) {
  add(4);
  Settings limited = link();
  limited.up_limit = rate_of(100s, GetParam());
  add(1, limited);
  swarm->connect_all();
  EXPECT_LT(finish(), 1.12);
  EXPECT_EQ((*swarm)[4].counters().packets_sent, 0U);
}

}  // namespace
}  // namespace freshet::test
