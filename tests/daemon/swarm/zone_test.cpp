// Racks whose trunks are as fast as one peer's link, in virtual time. The seed is in the first.
#include <gtest/gtest.h>

#include "tests/daemon/swarm/test_swarm.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

class Racks : public testing::Test {
 protected:
  static constexpr std::size_t kBlocks = 1280;
  static constexpr Duration kTime = 5ms;
  static constexpr std::size_t kRacks = 3;
  static constexpr std::size_t kLastPeer = 12;

  // The time of a packet on every link but the seed's uplink.
  explicit Racks(Duration time = kTime) : link_time(time) {}

  enum class Labels { kRight, kNone, kWrong };

  void build(Labels labels, const std::function<void(TestSwarm::PeerSettings&)>& adjust_last = {}) {
    for (std::size_t i = 0; i <= kLastPeer; ++i) {
      const std::size_t rack = i == 0 ? 0 : (i - 1) / 4;
      TestSwarm::PeerSettings settings{.is_seed = i == 0,
                                       .packet_time = i == 0 ? kTime : link_time,
                                       .receive_time = link_time,
                                       .rack = rack};
      if (labels != Labels::kNone)
        settings.zone = std::to_string(labels == Labels::kRight ? rack : i % kRacks);
      if (i == kLastPeer && adjust_last) adjust_last(settings);
      swarm.add(settings);
    }
    swarm.connect_all();
  }

  // How much longer than one copy it takes.
  Duration delay() {
    EXPECT_TRUE(swarm.run_to_the_end());
    return swarm.elapsed() - kBlocks * kTime;
  }

  double ratio() { return 1 + to_seconds(delay()) / to_seconds(kBlocks * kTime); }

  Duration link_time;
  TestSwarm swarm{Rng(3).bytes(kBlocks * kSourceWordBytes),
                  small_blocks(1, 32),
                  1,
                  {.racks = kRacks, .trunk_time = link_time}};
};

TEST_F(Racks, WithZonesOneCopyEntersEach) {
  build(Labels::kRight);
  EXPECT_LT(ratio(), 1.08);
  for (std::size_t rack = 0; rack < kRacks; ++rack) EXPECT_LT(swarm.copies_into_rack(rack), 1.05) << rack;
}

TEST_F(Racks, WithoutZonesSlowPathsCarryLittle) {
  build(Labels::kNone);
  EXPECT_LT(ratio(), 1.55);
}

TEST_F(Racks, WrongZonesCostLittleMoreThanNone) {
  build(Labels::kWrong);
  EXPECT_LT(ratio(), 1.9);
}

// With room to spare on the links, all delay is the time that it takes to go round.
class FastRacks : public Racks {
 protected:
  FastRacks() : Racks(kTime / 2) {}
};

TEST_F(FastRacks, AZoneGoesRoundAnImporterThatDies) {
  build(Labels::kRight);
  swarm.run_for(2s);
  swarm.freeze(swarm[kLastPeer]);
  swarm.isolate(swarm[kLastPeer]);
  EXPECT_LT(ratio(), 1.03);
}

TEST_F(FastRacks, AZoneGoesRoundAnImporterThatFreezesWithinATimeout) {
  build(Labels::kRight);
  swarm.run_for(2s);
  swarm.freeze(swarm[kLastPeer]);
  EXPECT_LT(delay(), swarm::kMinTimeout * 13 / 10);
}

TEST_F(FastRacks, AZoneGoesRoundAnImporterThatSharesNothingWithinATimeout) {
  build(Labels::kRight, [](TestSwarm::PeerSettings& settings) {
    settings.gives = false;
    settings.tamper = [](const PayloadRef& payload) { return payload; };
  });
  EXPECT_LT(delay(), swarm::kMinTimeout * 13 / 10);
}

TEST_F(FastRacks, AZoneGoesRoundAnImporterThatPromisesAndNeverSendsWithinATimeout) {
  build(Labels::kRight, [](TestSwarm::PeerSettings& settings) {
    settings.tamper = [](const PayloadRef& /*payload*/) { return nullptr; };
  });
  EXPECT_LT(delay(), swarm::kMinTimeout * 13 / 10);
}

TEST(Zones, PeersThatAreEachAloneInTheirsExchangeFreely) {
  constexpr std::size_t kBlocks = 960;
  TestSwarm swarm(Rng(3).bytes(kBlocks * kSourceWordBytes), small_blocks(1, 32), 1);
  for (std::size_t i = 0; i < 9; ++i)
    swarm.add({.is_seed = i == 0, .packet_time = 5ms, .receive_time = 5ms, .zone = std::to_string(i)});
  swarm.connect_all();
  ASSERT_TRUE(swarm.run_to_the_end());
  EXPECT_LT(swarm.elapsed(), kBlocks * 5ms * 105 / 100);
}

}  // namespace
}  // namespace freshet::test
