// Whole swarms in virtual time. Each runs the same way every time, so the times are no measurements.
#include <gtest/gtest.h>

#include "core/digest/parsha256.hpp"
#include "daemon/manifest/merkle.hpp"
#include "tests/daemon/swarm/test_swarm.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;
using swarm::Coding;
using Peer = TestSwarm::Peer;

constexpr std::uint32_t kWords = 3;
constexpr std::size_t kBlockBytes = kWords * kSourceWordBytes;

Bytes blocks_of_noise(std::size_t blocks) { return Rng(99).bytes(blocks * kBlockBytes); }
PayloadRef pollute(const PayloadRef& payload) { return with_bit_flipped(payload, 9); }
std::uint64_t sent_by(const Peer& peer) { return peer.counters().packets_sent; }

class Swarm : public testing::TestWithParam<Coding> {
 protected:
  // Peer 0 is the seed.
  static std::unique_ptr<TestSwarm> make(const Bytes& content, std::size_t fetchers,
                                         std::uint32_t generation = 8) {
    auto swarm = std::make_unique<TestSwarm>(content, small_blocks(kWords, generation), 1);
    swarm->add({GetParam(), true});
    for (std::size_t i = 0; i < fetchers; ++i) swarm->add({GetParam()});
    return swarm;
  }
};

INSTANTIATE_TEST_SUITE_P(, Swarm, testing::Values(Coding::kAdaptive, Coding::kDense), [](const auto& mode) {
  return mode.param == Coding::kDense ? "Dense" : "Adaptive";
});

TEST_P(Swarm, MovesEverySizeAroundABlockAndAGeneration) {
  for (const std::size_t edge :
       {std::size_t{1}, kSourceWordBytes, kBlockBytes, 8 * kBlockBytes, 16 * kBlockBytes}) {
    for (const std::size_t size : {edge - 1, edge, edge + 1}) {
      const auto swarm = make(Rng(size).bytes(size), 3);
      swarm->connect_all();
      EXPECT_TRUE(swarm->run_to_the_end()) << size;
    }
  }
}

TEST_P(Swarm, EightFetchersTakeAboutOneCopyAndNoUselessPacket) {
  constexpr std::size_t kBlocks = 1600;
  const auto swarm = make(blocks_of_noise(kBlocks), 8, 32);
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  EXPECT_LT(to_seconds(swarm->elapsed()), 1.1 * kBlocks * to_seconds(TestSwarm::kPacketTime));
  EXPECT_LT(sent_by((*swarm)[0]), 1.1 * kBlocks);
  for (std::size_t i = 1; i < swarm->size(); ++i) {
    const swarm::Counters counters = (*swarm)[i].counters();
    EXPECT_EQ(counters.packets_received, kBlocks);
    EXPECT_EQ(counters.packets_coded, GetParam() == Coding::kDense ? kBlocks : 0);
  }
}

TEST_P(Swarm, NeverSendsZeroBlocks) {
  Bytes content = blocks_of_noise(40);
  std::fill_n(&content[3 * kBlockBytes], 20 * kBlockBytes, 0);
  const auto swarm = make(content, 3);
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  EXPECT_EQ((*swarm)[1].counters().packets_received, 20U);
}

TEST_P(Swarm, PassesPacketsDownAChainWithoutWaitingForGenerations) {
  const auto swarm = make(blocks_of_noise(256), 5, 128);
  for (std::size_t i = 1; i < swarm->size(); ++i) TestSwarm::connect((*swarm)[i - 1], (*swarm)[i]);
  ASSERT_TRUE(swarm->run_until([&] { return swarm->blocks_held((*swarm)[5]) > 0; }));
  EXPECT_LT(swarm->blocks_held((*swarm)[1]), 128U);
  EXPECT_TRUE(swarm->run_to_the_end());
}

TEST_P(Swarm, BansPollutersAndNobodyElse) {
  for (const VerifyMode verify : {VerifyMode::kBatch, VerifyMode::kEach}) {
    TestSwarm swarm(blocks_of_noise(300), small_blocks(kWords, 8), 2);
    swarm.add({GetParam(), true});
    for (int i = 0; i < 4; ++i) swarm.add({GetParam(), false, verify});
    swarm.add({.coding = GetParam(), .is_seed = true, .tamper = pollute});
    // A relay that earns trust first.
    swarm.add({.coding = GetParam(), .tamper = [sent = 0](const PayloadRef& payload) mutable {
                 return ++sent > 30 ? pollute(payload) : payload;
               }});
    swarm.connect_all();
    ASSERT_TRUE(swarm.run_to_the_end());
    // Once a few have cut the relay off, it may have nothing left to lie to the others with.
    std::set<std::size_t> banned_by_any;
    for (std::size_t i = 1; i <= 4; ++i) {
      EXPECT_TRUE(swarm[i].banned.contains(5));
      EXPECT_GE(swarm[i].counters().packets_rejected, swarm[i].banned.size());
      banned_by_any.insert(swarm[i].banned.begin(), swarm[i].banned.end());
    }
    EXPECT_EQ(banned_by_any, (std::set<std::size_t>{5, 6}));
  }
}

// The test swarm holds each ban's address against the machine's.
TEST_P(Swarm, BansAPolluterThatHasLeftBeforeItsVerdict) {
  TestSwarm swarm(blocks_of_noise(1), small_blocks(kWords, 8), 2);
  Peer& polluter = swarm.add({.coding = GetParam(), .is_seed = true, .tamper = pollute});
  Peer& fetcher = swarm.add({GetParam()});
  swarm.connect_all();
  ASSERT_TRUE(swarm.run_until([&] { return fetcher.status().traffic.received.total() > 0; }));
  TestSwarm::disconnect(fetcher, polluter);
  ASSERT_TRUE(swarm.run_until([&] { return fetcher.status().peers == 0; }));
  ASSERT_TRUE(fetcher.banned.empty());
  EXPECT_TRUE(swarm.run_until([&] { return fetcher.banned.contains(polluter.index); }));
}

TEST_P(Swarm, FinishesBesideAPeerThatAnnouncesAndNeverSends) {
  const auto swarm = make(blocks_of_noise(100), 3);
  swarm->add({.coding = GetParam(), .is_seed = true, .tamper = [](const PayloadRef&) { return nullptr; }});
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  EXPECT_TRUE((*swarm)[1].banned.empty());
}

TEST_P(Swarm, ALatePayloadIsNoOffence) {
  const auto swarm = make(blocks_of_noise(20), 1);
  swarm->add({.coding = GetParam(), .is_seed = true, .packet_time = 5s});
  swarm->connect_all();
  ASSERT_TRUE(swarm->run_to_the_end());
  swarm->run_for(20s);
  EXPECT_GT((*swarm)[1].counters().packets_useless, 0U);
  EXPECT_TRUE((*swarm)[1].banned.empty());
}

TEST_P(Swarm, ALonePeerTooSlowForTheTimeoutStillDelivers) {
  TestSwarm swarm(blocks_of_noise(6), small_blocks(kWords, 8), 3);
  swarm.add({.coding = GetParam(), .is_seed = true, .packet_time = 4s});
  swarm.add({GetParam()});
  swarm.connect_all();
  EXPECT_TRUE(swarm.run_to_the_end());
}

TEST_P(Swarm, ReissuesWhatAPeerTakesAndNeverGives) {
  const auto swarm = make(blocks_of_noise(400), 4);
  swarm->add({.coding = GetParam(), .gives = false});
  swarm->connect_all();
  EXPECT_TRUE(swarm->run_to_the_end());
}

TEST_P(Swarm, FinishesWhenTheSeedLeavesAfterLittleMoreThanOneCopy) {
  const auto swarm = make(blocks_of_noise(800), 6);
  swarm->connect_all();
  swarm->run_until([&] { return sent_by((*swarm)[0]) >= 816; });
  swarm->isolate((*swarm)[0]);
  EXPECT_TRUE(swarm->run_to_the_end());
}

TEST(SeedLeaving, OffersNoSecondCopyWhileTheFirstIsOnItsWay) {
  constexpr std::size_t kBlocks = 400;
  TestSwarm swarm(blocks_of_noise(kBlocks), small_blocks(kWords, 32), 1);
  std::size_t offers = 0;
  swarm.add({.is_seed = true, .rewrite = [&](protocol::Update& update) { offers += update.offers.size(); }});
  for (int i = 0; i < 4; ++i) swarm.add({.packet_time = 10 * TestSwarm::kPacketTime});
  swarm.connect_all();
  ASSERT_TRUE(swarm.run_until([&] { return offers > kBlocks; }));
  EXPECT_EQ(sent_by(swarm[0]), kBlocks);
}

// Slow relays leave most blocks with one holder, so the seed has much else that it could send again.
TEST(SeedLeaving, SendsWhatANeighbourLeftUnansweredBeforeAnySecondCopy) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    TestSwarm swarm(blocks_of_noise(1600), small_blocks(kWords, 32), seed);
    swarm.add({.is_seed = true});
    for (int i = 0; i < 4; ++i) swarm.add({.packet_time = 10 * TestSwarm::kPacketTime});
    swarm.connect_all();
    ASSERT_TRUE(swarm.run_until([&] { return sent_by(swarm[0]) >= 1500; }));
    swarm[4].settings.ignores_seeds = true;
    // A few dozen blocks look unheld too, since they have not been announced yet.
    ASSERT_TRUE(swarm.run_until([&] { return sent_by(swarm[0]) >= 1680; }));
    swarm.isolate(swarm[0]);
    EXPECT_TRUE(swarm.run_to_the_end()) << seed;
  }
}

TEST_P(Swarm, WithdrawsAChangedBlockInsteadOfSendingIt) {
  const auto swarm = make(blocks_of_noise(24), 1);
  (*swarm)[0].streams.front()->bytes[10 * kBlockBytes] ^= 1;
  swarm->connect_all();
  swarm->run_for(10s);
  Peer& fetcher = (*swarm)[1];
  EXPECT_EQ(swarm->blocks_held(fetcher), 23U);
  EXPECT_TRUE(fetcher.banned.empty());
  TestSwarm::connect(fetcher, swarm->add({GetParam(), true}));
  EXPECT_TRUE(swarm->run_to_the_end());
}

// The seed's manifest is true. The fetcher's gives block 5 another digest.
TEST_P(Swarm, BlamesTheManifestWhenDigestAndHashDisagree) {
  const Bytes content = blocks_of_noise(8);
  const manifest::EncodedManifest truth = publish_bytes(content, small_blocks(kWords, 8));
  manifest::EncodedManifest faulty = truth;
  Bytes& page = faulty.pages.at(1);
  page[page.size() - 8 * sizeof(std::uint64_t) - 3 * sizeof(Digest)] ^= 1;  // The checksums come last.
  manifest::Header header = manifest::decode_header(faulty.header);
  header.pages_root = manifest::MerkleTree(faulty.pages).root();
  faulty.header = manifest::encode_header(header);

  const auto true_manifest = manifest::Manifest::whole(truth);
  TestSwarm swarm(content, faulty, 4, {});
  swarm.add({.coding = GetParam(), .is_seed = true, .store_manifest = true_manifest.get()});
  Peer& fetcher = swarm.add({GetParam()});
  swarm.connect_all();
  ASSERT_TRUE(swarm.run_until([&] { return !fetcher.failure.empty(); }));
  EXPECT_NE(fetcher.failure.find("the digest and the hash of block 5 disagree"), std::string::npos);
  EXPECT_TRUE(fetcher.banned.empty());
  EXPECT_FALSE(fetcher.finished);
}

TEST(Recoding, AFetcherFinishesFromRelaysOfWhichNoneHoldsTheFile) {
  constexpr std::size_t kBlocks = 32;
  TestSwarm swarm(blocks_of_noise(kBlocks), small_blocks(kWords, kBlocks), 5);
  Peer& seed = swarm.add({Coding::kDense, true});
  for (std::size_t i = 1; i <= 3; ++i) {
    Peer& relay = swarm.add({});
    TestSwarm::connect(seed, relay);
    ASSERT_TRUE(swarm.run_until([&] { return relay.counters().packets_received == 12; }));
    swarm.isolate(seed);
  }
  // It can keep nothing in memory, so this also decodes from the disk.
  Peer& fetcher = swarm.add({.coded_bytes = 0, .gives = false});
  for (std::size_t i = 1; i <= 3; ++i) TestSwarm::connect(fetcher, swarm[i]);
  ASSERT_TRUE(swarm.run_until([&] { return fetcher.finished.has_value(); }));

  EXPECT_EQ(fetcher.bytes(), blocks_of_noise(kBlocks));
  EXPECT_EQ(fetcher.counters().packets_coded, kBlocks);
  for (std::size_t i = 1; i <= 3; ++i) {
    EXPECT_EQ(swarm.blocks_held(swarm[i]), 12U);
    EXPECT_TRUE(is_all_zero(swarm[i].bytes())) << "a relay decoded a block";
  }
}

TEST(Resumption, AnyBlocksOnDiskAreKeptAndTheRestComeWhateverTheSeedGaveBefore) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Rng rng(seed);
    Bytes content = rng.bytes(400 * kSourceWordBytes);
    for (int holes = 0; holes < 10; ++holes)
      std::fill_n(&content[rng.below(380 * kSourceWordBytes)], rng.below(20 * kSourceWordBytes), 0);
    TestSwarm swarm(content, small_blocks(1, 4), seed);
    const Coding coding = seed % 2 == 0 ? Coding::kAdaptive : Coding::kDense;
    auto& source = swarm.add({.coding = coding, .is_seed = true});
    auto& killed = swarm.add({.coding = coding});
    swarm.connect_all();
    swarm.run_for(std::chrono::milliseconds(rng.below(700)));
    swarm.freeze(killed);
    swarm.isolate(killed);
    swarm.run_for(std::chrono::milliseconds(rng.below(1000)));

    manifest::BlockSet found(swarm.geometry());
    for (std::uint64_t blocks = rng.below(400); blocks > 0; --blocks)
      found.insert(BlockIndex{rng.below(30 * seed + 1)});
    auto& resumed = swarm.add({.coding = coding, .found = found});
    TestSwarm::connect(source, resumed);
    ASSERT_TRUE(swarm.run_to_the_end()) << seed;
    EXPECT_LE(resumed.counters().packets_received, 400 - found.count()) << seed;
  }
}

}  // namespace
}  // namespace freshet::test
