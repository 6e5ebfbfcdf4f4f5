#include "daemon/node/roster.hpp"

#include <gtest/gtest.h>

#include "daemon/base/meter.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

constexpr Instant kStart = Instant{} + 1h;

NodeId node(std::uint32_t number) {
  NodeId id;
  store_le(id.bytes.data(), number);
  return id;
}

TEST(Roster, LateHearsayUndoesNothingButAFreshStartShows) {
  node::Roster roster;
  roster.observe(kStart, {node(1), {}, 50});
  roster.hear(kStart + 1s, node(2), {node(1), {}, 40});
  EXPECT_EQ(roster.entries().at(node(1)).blocks, 50U);
  roster.hear(kStart + 10s, node(2), {node(1), {}, 3});
  EXPECT_EQ(roster.entries().at(node(1)).blocks, 3U);
}

TEST(Roster, OneLiarCannotFillItAndItsBanTakesItsWordAway) {
  node::Roster roster;
  for (std::uint32_t other = 10; other < 1000; ++other) roster.hear(kStart, node(1), {node(other)});
  EXPECT_EQ(roster.entries().size(), node::Roster::kMaxFromOneSource);
  roster.hear(kStart, node(2), {node(3)});
  roster.forget(node(1));
  EXPECT_EQ(roster.entries().size(), 1U);
}

TEST(Roster, ThoseNotHeardOfForLongestMakeWay) {
  node::Roster roster;
  for (std::uint32_t n = 0; n <= node::Roster::kMaxEntries; ++n) roster.observe(kStart + n * 1s, {node(n)});
  EXPECT_EQ(roster.entries().size(), node::Roster::kMaxEntries);
  EXPECT_FALSE(roster.entries().contains(node(0)));
}

TEST(Roster, OnlyWholePeersThatFellSilentAreProbedAndLessAndLessOften) {
  using Result = node::Roster::ProbeResult;
  node::Roster roster;
  roster.observe(kStart, {node(1), {}, 100});
  roster.observe(kStart, {node(2), {}, 49});
  EXPECT_TRUE(roster.take_due_probes(kStart + 500ms, 100, 4).empty());
  int probes = 0;
  for (Instant now = kStart; now < kStart + 1h; now += 1s) {
    for (const NodeId& due : roster.take_due_probes(now, 100, 4)) {
      EXPECT_EQ(due, node(1));
      roster.on_probed(now, now, due, Result::kNoAnswer);
      ++probes;
    }
  }
  EXPECT_EQ(probes, 15);
  EXPECT_EQ(roster.entries().at(node(1)).blocks, 100U);

  roster.observe(kStart + 2h, {node(1), {}, 100});
  roster.on_probed(kStart + 2h, kStart + 1h, node(1), Result::kDoesNotServe);
  EXPECT_FALSE(roster.entries().at(node(1)).has_left);
  roster.on_probed(kStart + 3h, kStart + 3h, node(1), Result::kDoesNotServe);
  EXPECT_TRUE(roster.entries().at(node(1)).has_left);
  EXPECT_EQ(roster.entries().at(node(1)).blocks, 0U);
}

TEST(Meter, FollowsASteadyRateAndFallsToZero) {
  Meter meter;
  for (int tick = 0; tick < 350; ++tick) meter.add(kStart + tick * 10ms, 1000);
  EXPECT_DOUBLE_EQ(meter.bytes_per_second(kStart + 3500ms), 100'000);
  EXPECT_EQ(meter.bytes_per_second(kStart + 5s), 0);
  EXPECT_EQ(meter.total(), 350'000U);
}

}  // namespace
}  // namespace freshet::test
