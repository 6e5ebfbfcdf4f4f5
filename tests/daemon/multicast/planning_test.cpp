// What a sender sends and how fast, and whom a listener asks.
#include <cmath>
#include <map>

#include <gtest/gtest.h>

#include "daemon/multicast/audience.hpp"
#include "daemon/multicast/carousel.hpp"
#include "daemon/multicast/repair_planner.hpp"
#include "daemon/multicast/source_choice.hpp"

namespace freshet::multicast {
namespace {

using namespace std::chrono_literals;

constexpr Instant kStart = Instant{} + 1h;
const Layout kDefaultLayout{{.stream_bytes = 1 << 30}, 45};

std::size_t take_repairs(RepairPlanner& planner, std::uint64_t last_sequence) {
  if (!planner.has_due()) return 0;
  const RepairPlanner::Repairs due = planner.take_due();
  planner.on_sent(kStart, due.batch, last_sequence, due.count);
  return due.count;
}

void send_batch(RepairPlanner& planner, std::uint32_t number, std::uint64_t last_sequence) {
  planner.on_started(kStart, {number, {}, 4});
  planner.on_sent(kStart, {number, {}, 4}, last_sequence, 0);
}

TEST(RepairPlanner, SendsWhatTheWorstListenerNeedsBeyondWhatIsOnItsWay) {
  RepairPlanner planner(kDefaultLayout);
  planner.set_conditions({0.02});
  send_batch(planner, UINT32_MAX, 184);
  send_batch(planner, 0, 368);
  planner.on_need(kStart, {360, 1ms}, {0, 8});  // Those slices are still coming.
  EXPECT_FALSE(planner.has_due());
  for (const std::uint32_t repairs : {2, 5, 3}) planner.on_need(kStart, {368, 1ms}, {0, repairs});
  EXPECT_EQ(take_repairs(planner, 373), 5);
  planner.on_need(kStart, {368, 1ms}, {0, 6});
  EXPECT_EQ(take_repairs(planner, 374), 1);
  planner.on_need(kStart, {374, 1ms}, {0, 2});  // It lost two of those.
  EXPECT_EQ(take_repairs(planner, 376), 2);
  planner.on_need(kStart + 1s, {374, 1ms}, {0, 2});  // And these, after which nothing came.
  EXPECT_EQ(take_repairs(planner, 378), 2);
  planner.on_need(kStart, {378, 1ms}, {77, 1});
  EXPECT_FALSE(planner.has_due());
}

TEST(RepairPlanner, AGreedyListenerCostsTheOthersUnderThreePercent) {
  RepairPlanner planner(kDefaultLayout);
  std::uint64_t sequence = 0;
  std::size_t repairs = 0;
  for (std::uint32_t number = 0; number < 1000; ++number) {
    send_batch(planner, number, sequence += 184);
    for (std::uint32_t need = kMaxRepairedSlices + 1; need > 0; need /= 2) {
      planner.on_need(kStart, {sequence, 1ms}, {number, need});
      repairs += take_repairs(planner, sequence);
    }
  }
  EXPECT_GT(repairs, 0);
  EXPECT_LT(repairs, 0.03 * 184 * 1000);
}

TEST(Carousel, SendsRunsOfWhatIsWantedAndWaitsBeforeTheNextRound) {
  const manifest::Geometry geometry{1, 8, 20 * kSourceWordBytes};
  Carousel carousel(geometry);
  const auto lacked = [](Generation generation, std::uint64_t round) {
    return round == 0 ? ~BlockMask{raw(generation) == 0 ? 0b100U : 0}
                      : BlockMask{raw(generation) == 1 ? 0b11U : 0};
  };
  const auto take_all = [&](Instant now) {
    std::vector<std::pair<std::uint64_t, std::size_t>> batches;
    while (const std::optional<Batch> batch = carousel.next(now, 6, lacked))
      batches.emplace_back(raw(batch->first), batch->blocks);
    return batches;
  };
  using Batches = decltype(take_all({}));
  EXPECT_EQ(take_all(kStart), (Batches{{0, 2}, {3, 6}, {9, 6}, {15, 5}}));
  EXPECT_EQ(take_all(kStart + 100ms), Batches{});  // Listeners have yet to announce them.
  EXPECT_EQ(take_all(kStart + 1200ms), (Batches{{8, 2}}));
}

// Listeners behind links of their own, each with a queue of 20 ms and some random loss.
double settled_rate(const std::vector<double>& capacities, double random_loss) {
  RateControl control;
  std::vector<double> queues(capacities.size());
  Rng rng(5);
  std::uint64_t sequence = 1;
  double sum = 0;
  constexpr int kSteps = 800;
  for (int step = 0; step < kSteps; ++step) {
    const Instant now = kStart + step * 25ms;
    const auto sent = static_cast<std::uint64_t>(control.rate() * 0.025);
    for (std::size_t i = 0; i < capacities.size(); ++i) {
      queues[i] = std::max(0.0, queues[i] + static_cast<double>(sent) - capacities[i] * 0.025);
      double lost = std::floor(std::max(0.0, queues[i] - capacities[i] * 0.02));
      queues[i] -= lost;
      for (std::uint64_t left = sent - static_cast<std::uint64_t>(lost); left > 0; --left)
        lost += rng.chance(random_loss) ? 1 : 0;
      const Duration queueing = from_seconds(queues[i] / capacities[i]);
      control.on_sample(now, PeerId{i + 1},
                        {sequence, static_cast<double>(sent), lost, 25ms, queueing + 1ms, queueing});
    }
    sequence += sent;
    control.advance(now, {sequence, true});
    if (step >= kSteps / 2) sum += control.rate();
  }
  return sum / (kSteps / 2.0);
}

TEST(RateControl, FillsTheTypicalListenersLinkWhateverIsLostAtRandom) {
  for (const double loss : {0.0, 0.003, 0.05}) {
    SCOPED_TRACE(loss);
    EXPECT_NEAR(settled_rate({800}, loss) / 800, 1, 0.1);
    EXPECT_NEAR(settled_rate({8000, 8000, 8000, 800, 80'000}, loss) / 8000, 1, 0.03);
    EXPECT_NEAR(settled_rate({800, 40'000}, loss) / 40'000, 1, 0.05);
  }
}

TEST(RateControl, OneListenerCannotMoveTheEstimateOfRandomLoss) {
  for (const double claimed : {0.0, 1.0}) {
    RateControl control;
    for (int step = 0; step < 50; ++step) {
      for (const PeerId honest : {PeerId{1}, PeerId{2}}) control.on_sample(kStart, honest, {1, 200, 6, 25ms});
      control.on_sample(kStart, PeerId{3}, {1, 1e6, claimed * 1e6, 25ms});
    }
    EXPECT_NEAR(control.random_loss(), 0.03, 1e-9);
  }
}

TEST(Audience, HearsOnlyListenersThatReportWhatWasSent) {
  Audience audience;
  audience.on_burst(kStart, 10);
  EXPECT_FALSE(audience.on_report(kStart + 2ms, PeerId{1}, {true, 11, 11}));
  EXPECT_EQ(audience.on_report(kStart + 3ms, PeerId{2}, {true, 10, 10, 5ms, 1ms}), 2ms);
  ASSERT_EQ(audience.hearing().size(), 1);
  EXPECT_TRUE(audience.has_deaf());
  audience.on_burst(kStart + 10ms, 100);
  audience.on_report(kStart + 12ms, PeerId{2}, {true, 110, 105, 15ms});
  EXPECT_DOUBLE_EQ(audience.typical_loss(), 0.05);
  audience.advance(kStart + 1min, false, false);  // Nothing was sent meanwhile.
  EXPECT_EQ(audience.hearing().size(), 1);
  audience.on_burst(kStart + 1min, 1);
  audience.advance(kStart + 2min, false, false);
  EXPECT_TRUE(audience.hearing().empty());
}

// How much of ten seconds has each verdict. The swarm, when it may, gives `swarm_blocks` in each step of 25
// ms.
std::map<SourceChoice::Verdict, int> verdicts_for(const SourceChoice::Totals& step, std::uint64_t lead,
                                                  bool is_trusted = false, bool is_heard = true) {
  SourceChoice choice(kStart, {});
  choice.set_standing(is_trusted, is_heard);
  SourceChoice::Totals totals;
  std::map<SourceChoice::Verdict, int> counts;
  auto verdict = SourceChoice::Verdict::kBoth;
  for (int i = 0; i < 400 && verdict != SourceChoice::Verdict::kLeaveGroup; ++i) {
    totals = {totals.group_blocks + step.group_blocks,
              totals.swarm_blocks + (verdict == SourceChoice::Verdict::kBoth ? step.swarm_blocks : 0),
              totals.datagrams + step.datagrams, totals.lost + step.lost, totals.abandoned + step.abandoned};
    verdict =
        choice.advance(kStart + i * 25ms, totals, false, [lead](std::uint64_t most) { return lead > most; });
    ++counts[verdict];
  }
  return counts;
}

TEST(SourceChoice, KeepsTheSwarmWaitingOnlyForAGroupThatDoesBetter) {
  using Verdict = SourceChoice::Verdict;
  EXPECT_EQ(verdicts_for({5, 2, 230, 2}, 10)[Verdict::kGroupAlone], 400);
  EXPECT_GT(verdicts_for({5, 2, 230, 2}, 5000)[Verdict::kGroupAlone], 350);  // Late, on a full downlink.
  EXPECT_EQ(verdicts_for({5, 2, 230, 0}, 5000)[Verdict::kBoth], 400);        // There is room for both.
  EXPECT_EQ(verdicts_for({0, 5, 0, 0}, 10)[Verdict::kBoth], 400);
  EXPECT_EQ(verdicts_for({1, 5, 230, 2}, 5000)[Verdict::kLeaveGroup], 1);
  EXPECT_EQ(verdicts_for({0, 0, 230, 200}, 0)[Verdict::kLeaveGroup], 1);
  EXPECT_EQ(verdicts_for({0, 0, 230, 0, 200}, 0)[Verdict::kLeaveGroup], 1);
}

TEST(SourceChoice, TriesTheSwarmOnceBesideATrustedGroupAndNeverWithoutRepairs) {
  using Verdict = SourceChoice::Verdict;
  const SourceChoice::Totals late{5, 2, 230, 2};
  EXPECT_GT(verdicts_for(late, 5000, false, false)[Verdict::kBoth], 20);
  EXPECT_EQ(verdicts_for(late, 5000, true, true)[Verdict::kBoth], 10);  // One window.
  EXPECT_EQ(verdicts_for(late, 5000, true, false)[Verdict::kBoth], 0);
  EXPECT_EQ(verdicts_for({0, 5, 0, 0}, 5000, true, false)[Verdict::kBoth], 400);
  EXPECT_EQ(verdicts_for({1, 5, 230, 2}, 5000, true, true)[Verdict::kLeaveGroup], 1);
}

TEST(SourceChoice, StaysInAGroupThatComesBackAfterAnOutage) {
  SourceChoice choice(kStart, {});
  SourceChoice::Totals totals;
  auto verdict = SourceChoice::Verdict::kBoth;
  for (int i = 0; i < 300; ++i) {
    const bool is_out = i >= 100 && i < 200;
    if (!is_out) totals.group_blocks += 5;
    if (!is_out) totals.datagrams = 230 * static_cast<std::uint64_t>(i + 1);
    if (i == 200) totals.lost = 23'000;
    verdict = choice.advance(kStart + i * 25ms, totals, false, [](std::uint64_t) { return false; });
    ASSERT_NE(verdict, SourceChoice::Verdict::kLeaveGroup) << i;
  }
  EXPECT_EQ(verdict, SourceChoice::Verdict::kGroupAlone);
}

TEST(SourceChoice, TurnsToTheSwarmWhenATrustedGroupSlowsToATrickle) {
  SourceChoice choice(kStart, {});
  choice.set_standing(true, false);
  SourceChoice::Totals totals;
  std::vector<SourceChoice::Verdict> verdicts;
  for (int i = 0; i < 100; ++i) {
    totals.group_blocks += i < 50 ? 5 : 2;
    verdicts.push_back(choice.advance(kStart + i * 25ms, totals, false, [](std::uint64_t) { return true; }));
  }
  EXPECT_EQ(verdicts[49], SourceChoice::Verdict::kGroupAlone);
  EXPECT_EQ(verdicts.back(), SourceChoice::Verdict::kBoth);
}

}  // namespace
}  // namespace freshet::multicast
