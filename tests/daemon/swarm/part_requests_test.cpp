#include "daemon/swarm/part_requests.hpp"

#include <gtest/gtest.h>

#include "core/util/error.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;
using swarm::PartRequests;

constexpr PeerId kSeed{1};
constexpr PeerId kOther{2};

// Of four parts, which the seed has: the header, the first page of blocks, and two later ones.
PartRequests with_header() {
  PartRequests requests(Rng(1));
  requests.on_announcement(kSeed, 4);
  EXPECT_EQ(requests.poll({}, true, false).size(), 1U);
  EXPECT_TRUE(requests.is_wanted(kSeed, 0));
  requests.on_authentic(0);
  requests.set_counts(1, 4);
  return requests;
}

PartRequests with_first_page() {
  PartRequests requests = with_header();
  requests.on_authentic(1);
  return requests;
}

TEST(PartRequests, AsksAnotherPeerWhenOneStaysMute) {
  PartRequests requests(Rng(1));
  requests.on_announcement(kSeed, 1);
  ASSERT_EQ(requests.poll({}, true, true).size(), 1U);
  requests.on_announcement(kOther, 1);
  EXPECT_TRUE(requests.poll({}, true, true).empty());
  EXPECT_THROW(requests.is_wanted(kOther, 0), InvalidData);

  const auto retried = requests.poll(requests.deadline({}), true, true);
  ASSERT_EQ(retried.size(), 1U);
  EXPECT_EQ(retried.front().peer, kOther);
  EXPECT_TRUE(requests.is_wanted(kOther, 0));
  requests.on_authentic(0);
  EXPECT_FALSE(requests.is_wanted(kSeed, 0));
}

TEST(PartRequests, AsksALoneSeedForTheFirstPageAtOnce) {
  EXPECT_EQ(with_header().poll(Instant{} + 10ms, false, false).at(0).part, 1U);
}

TEST(PartRequests, TakesTheFirstPageFromASecondHolderThoughThatMayBeASeedToo) {
  PartRequests requests = with_header();
  EXPECT_TRUE(requests.poll(Instant{} + 10ms, true, false).empty());
  requests.on_announcement(kOther, 4);
  const auto asked = requests.poll(Instant{} + 11ms, true, false);
  ASSERT_EQ(asked.size(), 1U);
  EXPECT_EQ(asked.front().peer, kOther);
  EXPECT_EQ(asked.front().part, 1U);
}

TEST(PartRequests, WaitsForASecondHolderOfTheFirstPageOnlyAsLongAsADialTakes) {
  PartRequests requests = with_header();
  const Instant now = Instant{} + 10ms;
  EXPECT_TRUE(requests.poll(now, true, false).empty());
  EXPECT_EQ(requests.deadline(now), now + 40ms);
  const auto asked = requests.poll(now + 40ms, true, false);
  ASSERT_EQ(asked.size(), 1U);
  EXPECT_EQ(asked.front().part, 1U);
}

TEST(PartRequests, AsksASeedForLaterPartsOnlyAfterAWhile) {
  PartRequests requests = with_first_page();
  const Instant now = Instant{} + 10ms;
  EXPECT_TRUE(requests.poll(now, true, true).empty());

  requests.on_announcement(kOther, 3);
  EXPECT_TRUE(requests.poll(now, true, true).empty()) << "it may be a seed too, until it has said";
  requests.set_seed(kOther, false);
  const auto of_a_peer = requests.poll(now, true, true);
  ASSERT_EQ(of_a_peer.size(), 1U);
  EXPECT_EQ(of_a_peer.front().peer, kOther);
  const auto of_the_seed = requests.poll(requests.deadline(now), true, true);
  ASSERT_EQ(of_the_seed.size(), 1U);
  EXPECT_EQ(of_the_seed.front().part, 3U);
}

TEST(PartRequests, AsksForMorePartsAtOnceOnlyWhereTheyComeQuickly) {
  const auto most_at_once = [](Duration round_trip) {
    PartRequests requests(Rng(1));
    requests.on_announcement(kSeed, 400);
    requests.set_counts(1, 400);
    std::size_t most = 0;
    for (int round = 0; round < 20; ++round) {
      const auto asked = requests.poll(Instant{} + round * round_trip, false, true);
      most = std::max(most, asked.size());
      for (const auto& [peer, part] : asked) {
        EXPECT_TRUE(requests.is_wanted(peer, part));
        requests.on_authentic(part);
      }
    }
    return most;
  };
  EXPECT_EQ(most_at_once(1ms), 32U);
  EXPECT_EQ(most_at_once(20ms), 6U);
}

TEST(PartRequests, TheFirstPeerToComeTakesAllPartsFromTheSeedAtOnce) {
  PartRequests requests = with_header();
  requests.on_knows_no_others(kSeed);
  EXPECT_EQ(requests.poll(Instant{} + 10ms, true, false).size(), 3U);
}

TEST(PartRequests, SparesASeedForLongerWhileNothingWaitsForTheParts) {
  PartRequests requests = with_first_page();
  EXPECT_TRUE(requests.poll(Instant{} + 1ms, true, false).empty());
  const Instant later = Instant{} + 300ms;
  EXPECT_TRUE(requests.poll(later, true, false).empty());
  EXPECT_LT(requests.deadline(later), Instant{} + 2s);
  EXPECT_EQ(requests.poll(later, true, true).size(), 2U);
}

}  // namespace
}  // namespace freshet::test
