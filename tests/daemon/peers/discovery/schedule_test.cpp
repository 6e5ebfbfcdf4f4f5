#include <gtest/gtest.h>

#include "tests/daemon/peers/discovery/virtual_lan.hpp"

namespace freshet::discovery {
namespace {

using namespace std::chrono_literals;

constexpr Tag kTag{1};
constexpr std::array<Tag, 1> kOneShare{kTag};
constexpr bool kSeeking = true;
constexpr bool kServing = false;
constexpr std::uint64_t kStranger = 1'000'000;

std::vector<Tag> many_tags() {
  std::vector<Tag> tags(200);
  for (std::size_t i = 0; i < tags.size(); ++i) tags[i] = {static_cast<std::uint8_t>(i)};
  return tags;
}

void add_crowd(VirtualLan& lan, int peers, bool seeking) {
  for (int i = 0; i < peers; ++i) lan.add_peer(kOneShare, seeking);
}

TEST(Schedule, PeersMeetWithinASecondWhicheverIsFirstThoughDatagramsAreLost) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    for (const bool first_seeks : {false, true}) {
      for (const int lost : {0, 1, 2}) {
        VirtualLan lan(seed);
        const std::size_t first = lan.add_peer(kOneShare, first_seeks);
        lan.run_for(seed * 170ms);
        lan.lose_next(lost);
        const std::size_t second = lan.add_peer(kOneShare, !first_seeks);
        lan.run_for(1s);
        EXPECT_TRUE(first_seeks ? lan.has_heard(first, second) : lan.has_heard(second, first))
            << "seed " << seed << ", " << lost << " lost";
      }
    }
  }
}

TEST(Schedule, ALostAnswerIsMadeGoodWithinASecond) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    VirtualLan lan(seed);
    lan.add_peer(kOneShare, kServing);
    lan.run_for(5s);
    lan.add_peer(kOneShare, kSeeking);
    lan.run_for(1ms);
    lan.lose_next(1);
    lan.run_for(999ms);
    EXPECT_TRUE(lan.has_heard(1, 0)) << "seed " << seed;
  }
}

TEST(Schedule, PeersMeetThoughHalfOfAllIsLost) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    VirtualLan lan(seed);
    lan.set_loss(0.5);
    lan.add_peer(kOneShare, kServing);
    lan.run_for(5s);
    lan.add_peer(kOneShare, kSeeking);
    lan.run_for(120s);
    EXPECT_TRUE(lan.has_heard(1, 0)) << "seed " << seed;
  }
}

TEST(Schedule, TwoWhoSeekFindEachOtherWithoutAnEndlessExchange) {
  VirtualLan lan(1);
  lan.add_peer(kOneShare, kSeeking);
  lan.run_for(20s);
  lan.add_peer(kOneShare, kSeeking);
  lan.run_for(1s);
  EXPECT_TRUE(lan.has_heard(0, 1) && lan.has_heard(1, 0));
  lan.run_for(20s);
  EXPECT_LE(lan.run_for(60s).size(), 4U * 17);
}

TEST(Schedule, SharesAreAnnouncedTogetherAndThenAllIsQuiet) {
  VirtualLan lan(1);
  lan.add_peer(many_tags(), kServing);
  const auto sent = lan.run_for(2s);
  ASSERT_EQ(sent.size(), 4U);
  for (const VirtualLan::Sent& each : sent) EXPECT_EQ(each.entries.size(), 200U);
  EXPECT_EQ(lan.schedule(0).next_deadline(), kNever);
}

TEST(Schedule, QueriesBackOffAndThoseThatBeganApartFallIntoStep) {
  VirtualLan lan(1);
  lan.add_peer({}, kSeeking);
  for (const Tag& tag : many_tags()) {
    lan.schedule(0).join(lan.now(), tag);
    lan.schedule(0).set_seeking(lan.now(), tag, true);
    const auto at_once = lan.run_for(1ms);
    EXPECT_EQ(std::ranges::count(at_once.at(0).entries, Entry{tag, Kind::kQuery}), 1);
    lan.run_for(70ms);
  }
  lan.run_for(60s);
  const auto sent = lan.run_for(60s);
  EXPECT_GE(sent.size(), 12U);
  EXPECT_LE(sent.size(), 2U * 17);
}

TEST(Schedule, WaveringDoesNotRestartTheQueriesButALongPauseDoes) {
  VirtualLan lan(1);
  lan.add_peer(kOneShare, kSeeking);
  std::size_t sent = 0;
  for (int turn = 0; turn < 600; ++turn) {
    lan.schedule(0).set_seeking(lan.now(), kTag, turn % 2 == 0);
    sent += lan.run_for(50ms).size();
  }
  EXPECT_LE(sent, 20U);
  EXPECT_TRUE(lan.run_for(30s).empty());
  lan.schedule(0).set_seeking(lan.now(), kTag, true);
  EXPECT_GE(lan.run_for(500ms).size(), 3U);
}

TEST(Schedule, AShareThatWasLeftIsNotSpokenOf) {
  VirtualLan lan(1);
  lan.add_peer(kOneShare, kSeeking);
  lan.schedule(0).on_heard(lan.now(), kStranger, {kTag, Kind::kQuery});
  lan.schedule(0).leave(kTag);
  EXPECT_TRUE(lan.run_for(10s).empty());
}

TEST(Schedule, AThousandThatStartTogetherSendLittleMoreThanOneDatagramEach) {
  VirtualLan lan(1);
  const std::size_t seed = lan.add_peer(kOneShare, kServing);
  lan.run_for(5s);
  add_crowd(lan, 1000, kSeeking);
  EXPECT_LE(lan.run_for(1s).size(), 1200U);
  for (std::size_t peer = 1; peer <= 1000; ++peer) ASSERT_TRUE(lan.has_heard(peer, seed));
  lan.run_for(9s);
  EXPECT_LE(lan.run_for(10s).size(), 200U);
}

TEST(Schedule, FewOfAThousandAnswer) {
  VirtualLan lan(1);
  add_crowd(lan, 1000, kServing);
  lan.run_for(5s);
  lan.replay(kStranger, {kTag, Kind::kQuery});
  const std::size_t answers = lan.run_for(5s).size();
  EXPECT_GE(answers, Schedule::kEnoughVoices);
  EXPECT_LE(answers, 30U);
}

TEST(Schedule, AFloodOfReplayedQueriesGetsFewAnswers) {
  for (const auto& [peers, most_a_second] : {std::pair{1, 4U}, {300, 50U}}) {
    VirtualLan lan(1);
    add_crowd(lan, peers, kServing);
    lan.run_for(5s);
    std::size_t answers = 0;
    for (std::uint64_t turn = 0; turn < 5000; ++turn) {
      lan.replay(kStranger + turn % 100, {kTag, Kind::kQuery});
      answers += lan.run_for(1ms).size();
    }
    EXPECT_LE(answers, 5 * most_a_second + 1) << peers << " peers";
  }
}

TEST(Schedule, OneReplayedAnswerSilencesNobody) {
  VirtualLan lan(1);
  lan.add_peer(kOneShare, kServing);
  lan.run_for(5s);
  lan.replay(kStranger, {kTag, Kind::kQuery});
  for (int i = 0; i < 100; ++i) lan.replay(kStranger + 1, {kTag, Kind::kServing});
  EXPECT_EQ(lan.run_for(1s).size(), 1U);
}

}  // namespace
}  // namespace freshet::discovery
