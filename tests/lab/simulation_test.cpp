// Whole sessions in virtual time. Each run is the same every time, so the times are no measurements.
#include "tools/lab/sim/simulation.hpp"

#include <gtest/gtest.h>

#include "daemon/base/log.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;
using namespace lab;
using swarm::Coding;

constexpr double kMegabit = 1e6 / 8;

Outcome run(const Scenario& scenario, const char* defence = "batch") {
  log::set_level(log::Level::kSilent);
  Outcome outcome = simulate(scenario, Defence::parse(defence).value());
  log::set_level(log::Level::kWarning);
  return outcome;
}

std::uint64_t total(const Outcome& outcome, std::uint64_t FetcherOutcome::* count) {
  std::uint64_t sum = 0;
  for (const FetcherOutcome& fetcher : outcome.fetchers) sum += fetcher.*count;
  return sum;
}

bool is_clean(const Outcome& outcome) {
  return total(outcome, &FetcherOutcome::polluted_kept) == 0 &&
         total(outcome, &FetcherOutcome::polluted_sent) == 0 &&
         total(outcome, &FetcherOutcome::polluted_written) == 0 && outcome.honest_bans == 0;
}

// A third of the peers attack. Dense runs have short generations, which are quicker to simulate.
Scenario under(Attack attack, Coding coding, std::uint64_t mebibytes) {
  const LinkRates link{50 * kMegabit, 50 * kMegabit};
  return {.bytes = mebibytes << 20,
          .generation_blocks = coding == Coding::kDense ? 16U : 32U,
          .coding = coding,
          .seed_link = link,
          .fetchers = {{8, link}},
          .attackers = {4, link},
          .attack = {{attack}}};
}

// Each takes every third kind, so that they share one run without attackers.
class AttackCosts : public testing::TestWithParam<std::size_t> {};
constexpr std::size_t kAttackShards = 3;
INSTANTIATE_TEST_SUITE_P(, AttackCosts, testing::Range(std::size_t{0}, kAttackShards));

TEST_P(AttackCosts, PolluteNothingAndCostLittleTime) {
  for (const Coding coding : {Coding::kAdaptive, Coding::kDense}) {
    Scenario calm = under(Attack::kRandom, coding, 64);
    calm.attackers.count = 0;
    const double alone = run(calm).seconds;
    for (std::size_t kind = GetParam(); kind < kSwarmAttackNames.size(); kind += kAttackShards) {
      SCOPED_TRACE(fmt::format("{} {}", kCodingNames.at(raw(coding)), kAttackNames.at(kind)));
      const auto attack = static_cast<Attack>(kind);
      const Outcome outcome = run(under(attack, coding, 64));
      EXPECT_TRUE(outcome.all_finished && is_clean(outcome));
      EXPECT_EQ(outcome.seconds_to_ban.empty(), attack == Attack::kPromise || attack == Attack::kLeech);
      EXPECT_LT(outcome.seconds, 1.25 * alone);
    }
  }
}

class Attacks : public testing::TestWithParam<std::string_view> {
 protected:
  static Attack attack() { return parse_attack(GetParam()).value(); }
};

INSTANTIATE_TEST_SUITE_P(, Attacks, testing::ValuesIn(kAttackNames), [](const auto& named) {
  std::string name(named.param);
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST_P(Attacks, AreCaughtWhenRareOrLateToo) {
  Scenario attacked = under(attack(), Coding::kDense, 16);
  attacked.attack = {{attack()}, 0.2, 500ms};
  for (const char* defence : {"batch", "each"}) {
    const Outcome outcome = run(attacked, defence);
    EXPECT_TRUE(outcome.all_finished && is_clean(outcome)) << defence;
  }
}

TEST_P(Attacks, GetPastNoDefenceButNeverOntoTheDisk) {
  const Outcome outcome = run(under(attack(), Coding::kDense, 24), "none");
  EXPECT_EQ(is_clean(outcome), !sends_false_packets(attack()));
  EXPECT_EQ(total(outcome, &FetcherOutcome::polluted_written), 0U);
  EXPECT_TRUE(outcome.all_finished);
}

// With more peers than neighbours, attackers can cluster, and be cut off one link at a time.
TEST(Simulation, SlowAndQuietAttacksCostALargerSwarmLittleToo) {
  const LinkRates link{50 * kMegabit, 50 * kMegabit};
  Scenario scenario{.seed_link = link, .fetchers = {{16, link}}};
  const double calm = run(scenario).seconds;
  scenario.attackers = {8, link};
  for (const AttackPlan& plan : {AttackPlan{Attack::kSleeper},
                                 {Attack::kBitFlip, 0.05},
                                 {Attack::kLeech},
                                 {Attack::kPromise, 1, 1ms}}) {
    scenario.attack = {{plan.attack}, plan.lie_share, plan.start};
    EXPECT_LT(run(scenario).seconds, 1.25 * calm) << plan.name();
  }
}

// A third of the peers use every tactic. Silence is the worst kind, since it earns no ban.
TEST(Simulation, ColludersCostLessThanHalfAsLongAgainAndPolluteNothing) {
  for (const auto& [coding, target, kinds] :
       {std::tuple(Coding::kAdaptive, Target::kFetcher, std::vector{Attack::kLeech}),
        {Coding::kAdaptive, Target::kSeed, {Attack::kLeech, Attack::kRandom}},
        {Coding::kDense, Target::kFetcher, {Attack::kCancel}}}) {
    Scenario scenario = under(kinds.front(), coding, 32);
    scenario.attackers.count = 0;
    const double alone = run(scenario).seconds;
    scenario.attackers.count = 4;
    scenario.attack = {.kinds = kinds, .colludes = true};
    scenario.target = target;
    const Outcome outcome = run(scenario);
    EXPECT_TRUE(outcome.all_finished && is_clean(outcome));
    EXPECT_EQ(outcome.seconds_to_ban.empty(), kinds.back() == Attack::kLeech);
    EXPECT_LT(outcome.seconds, 1.5 * alone) << kAttackNames.at(raw(kinds.back()));
  }
}

// With more hosts in a rack than gateways, they have to find out who those are.
TEST(Simulation, GatewaysBringLittleMoreThanOneCopyIntoEachRack) {
  const Outcome outcome = run({.bytes = 96 << 20, .fetchers = {{39}}, .racks = {4}});
  EXPECT_TRUE(outcome.all_finished);
  EXPECT_LT(outcome.rack_copies, 1.1);
  EXPECT_LT(outcome.seconds, 1.2 * outcome.floor_seconds);
}

// Eight neighbours drawn at random often leave out most of a peer's own rack.
TEST(Simulation, PeersFindTheirRacksWithoutZones) {
  for (std::uint64_t random_seed = 1; random_seed <= 4; ++random_seed) {
    Scenario scenario{.bytes = 48 << 20, .fetchers = {{12}}, .racks = {3}};
    scenario.racks.zones = ZoneLabels::kNone;
    scenario.random_seed = random_seed;
    const Outcome outcome = run(scenario);
    EXPECT_LT(outcome.seconds, 1.35 * outcome.floor_seconds) << random_seed;
  }
}

TEST(Simulation, AFastLinkIsFilledUnlessCoresAreTooFew) {
  const LinkRates link{25'000 * kMegabit, 25'000 * kMegabit};
  Scenario scenario{.bytes = 2ULL << 30, .seed_link = link, .fetchers = {{1, link}}, .cores = 16};
  const Outcome with_many = run(scenario);
  EXPECT_LT(with_many.seconds, 1.25 * with_many.floor_seconds);
  scenario.cores = 1;
  EXPECT_GT(run(scenario).seconds, 3 * with_many.floor_seconds);
}

TEST(Simulation, SamplingLetsPollutionSpreadAndBlamesTheInnocent) {
  const Outcome outcome = run({.bytes = 8 << 20, .coding = Coding::kDense, .attackers = {1}}, "sample:0.1");
  EXPECT_GT(total(outcome, &FetcherOutcome::polluted_sent), 0U);
  EXPECT_GT(outcome.honest_bans, 0U);
}

TEST(Simulation, ACrowdThatChurnsRunsTheSameEveryTimeOnTwoCores) {
  const Scenario crowd{.bytes = 4 << 20,
                       .fetchers = {{120}},
                       .delay = 1ms,
                       .attackers = {3},
                       .attack = {{Attack::kSybil}},
                       .join_within = 300ms,
                       .deaths = 10};
  const Outcome first = run(crowd);
  const Outcome second = run(crowd);
  EXPECT_TRUE(first.all_finished && is_clean(first));
  EXPECT_EQ(first.seconds_to_ban, second.seconds_to_ban);
  EXPECT_TRUE(std::ranges::equal(first.fetchers, second.fetchers, {}, &FetcherOutcome::finished,
                                 &FetcherOutcome::finished));
}

TEST(Simulation, AfterADropOffTheRestFinishWhicheverTwoDie) {
  Scenario drop_off{.bytes = 6 << 20,
                    .seed_link = {400 * kMegabit, 400 * kMegabit},
                    .fetchers = {{8, {15 * kMegabit, 50 * kMegabit}}},
                    .deaths = 2,
                    .leave_when_safe = 2};
  for (std::size_t one = 0; one < 8; ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      drop_off.victims = {one, other};
      const Outcome outcome = run(drop_off);
      EXPECT_TRUE(outcome.all_finished && outcome.seed_left) << one << " " << other;
      EXPECT_LT(outcome.seed_copies, 1.6);
    }
  }
}

}  // namespace
}  // namespace freshet::test
