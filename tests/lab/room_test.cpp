// Whole sessions under multicast, in virtual time.
#include <gtest/gtest.h>

#include "tools/lab/sim/simulation.hpp"

namespace freshet::lab {
namespace {

// 100 Mbit/s, but the fetchers send at 5.
Scenario room_of(std::size_t fetchers, std::uint64_t mebibytes, double loss) {
  return {.bytes = mebibytes << 20,
          .multicasts = true,
          .datagram_loss = loss,
          .fetchers = {{fetchers, {5e6 / 8}}}};
}

Outcome finished_room(const Scenario& scenario) {
  Outcome outcome = simulate(scenario, {}, {}, false);
  EXPECT_TRUE(outcome.all_finished);
  EXPECT_EQ(outcome.honest_bans, 0);
  for (const FetcherOutcome& fetcher : outcome.fetchers)
    EXPECT_EQ(fetcher.polluted_kept + fetcher.polluted_sent + fetcher.polluted_written, 0);
  return outcome;
}

TEST(Room, OneTransmissionAndFewRepairsServeAll) {
  for (const auto& [loss, most] : {std::pair(0.0, 1.04), {0.01, 1.08}, {0.05, 1.2}}) {
    const Outcome outcome = finished_room(room_of(8, 64, loss));
    EXPECT_LT(outcome.seconds, most * outcome.floor_seconds) << loss;
    EXPECT_LT(outcome.seed_copies, most) << loss;
  }
}

TEST(Room, AFetcherAtATenthOfTheSpeedSlowsNobody) {
  Scenario scenario = room_of(8, 32, 0);
  const double alone = finished_room(scenario).seconds;
  scenario.fetchers.push_back({1, {5e6 / 8, 10e6 / 8}});
  const Outcome outcome = finished_room(scenario);
  for (const FetcherOutcome& fetcher : std::span(outcome.fetchers).first(8))
    EXPECT_LT(fetcher.finished, 1.05 * alone);
}

TEST(Room, MostOfACrowdOnlyListensAndTheSeedHearsLittle) {
  const Outcome outcome = finished_room(room_of(120, 32, 0.01));
  EXPECT_LT(outcome.seconds, 1.5 * outcome.floor_seconds);
  EXPECT_LT(outcome.seed_received_copies, 0.04);
}

// Most of them cannot report what they missed, and could not get it from each other in time.
TEST(Room, ACrowdThatComesLateGetsWhatItMissedFromASecondRound) {
  Scenario scenario = room_of(100, 32, 0.01);
  scenario.join_within = std::chrono::seconds(2);
  const Outcome outcome = finished_room(scenario);
  swarm::Counters all;
  for (const FetcherOutcome& fetcher : outcome.fetchers) {
    all.packets_received += fetcher.counters.packets_received;
    all.packets_from_group += fetcher.counters.packets_from_group;
  }
  EXPECT_GT(all.packets_from_group, all.packets_received * 97 / 100);
  EXPECT_LT(outcome.seed_copies, 2.1);
}

// By the swarm alone it would take over six copies' time. The longer outage outlasts the seed's first copy,
// so that every neighbour may then ask it for anything.
TEST(Room, ReturnsToTheStreamAfterAnOutage) {
  for (const double seconds : {1.5, 8.0}) {
    Scenario scenario = room_of(30, 64, 0.01);
    scenario.outage = {std::chrono::seconds(2), from_seconds(seconds)};
    const Outcome outcome = finished_room(scenario);
    EXPECT_GT(outcome.seconds, seconds + outcome.floor_seconds / 2) << seconds;
    EXPECT_LT(outcome.seconds, seconds + 2 * outcome.floor_seconds) << seconds;
  }
}

TEST(Room, AFloodTakesItBackToTheSwarmAndBansNobody) {
  Scenario scenario{.bytes = 64 << 20, .multicasts = true, .attackers = {1}, .attack = {{Attack::kFlood}}};
  const Outcome outcome = finished_room(scenario);
  EXPECT_LT(outcome.seconds, 1.5 * outcome.floor_seconds);
  for (const FetcherOutcome& fetcher : outcome.fetchers) {
    EXPECT_LT(fetcher.counters.packets_from_group, fetcher.counters.packets_received * 3 / 4);
  }
}

TEST(Room, EverySurvivorFinishesWhateverIsLostAndWhoeverComesLate) {
  for (std::uint64_t seed = 1; seed <= 24; ++seed) {
    SCOPED_TRACE(seed);
    Rng rng(seed);
    Scenario scenario = room_of(2 + rng.below(4), 4, std::array{0.0, 0.02, 0.2, 0.6, 1.0}.at(rng.below(5)));
    scenario.random_seed = seed;
    scenario.coding = rng.chance(0.2) ? swarm::Coding::kDense : swarm::Coding::kAdaptive;
    scenario.fetchers.push_back({1, {50e6 / 8, static_cast<double>(10 + rng.below(200)) * 1e6 / 8}});
    scenario.racks.count = 1 + rng.below(2);
    scenario.join_within = from_seconds(static_cast<double>(rng.below(3)));
    scenario.deaths = rng.below(2);
    scenario.attackers.count = rng.below(3);
    scenario.attack.kinds = {static_cast<Attack>(rng.below(kAttackNames.size())), Attack::kFlood};
    scenario.outage = {std::chrono::milliseconds(rng.below(1000)), std::chrono::seconds(rng.below(3))};
    finished_room(scenario);
  }
}

}  // namespace
}  // namespace freshet::lab
