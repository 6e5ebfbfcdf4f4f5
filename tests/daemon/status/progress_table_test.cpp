#include "daemon/status/progress_table.hpp"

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

TEST(ProgressTable, LateHearsayUndoesNothingButAFreshStartShows) {
  status::ProgressTable progress_table;
  progress_table.observe(kStart, {node(1), {}, 50});
  progress_table.hear(kStart + 1s, node(2), {node(1), {}, 40});
  EXPECT_EQ(progress_table.entries().at(node(1)).blocks, 50U);
  progress_table.hear(kStart + 10s, node(2), {node(1), {}, 3});
  EXPECT_EQ(progress_table.entries().at(node(1)).blocks, 3U);
}

TEST(ProgressTable, OneLiarCannotFillItAndItsBanTakesItsWordAway) {
  status::ProgressTable progress_table;
  for (std::uint32_t other = 10; other < 5000; ++other) progress_table.hear(kStart, node(1), {node(other)});
  EXPECT_EQ(progress_table.entries().size(), status::ProgressTable::kMaxFromOneSource);
  progress_table.hear(kStart, node(2), {node(3)});
  progress_table.forget(node(1));
  EXPECT_EQ(progress_table.entries().size(), 1U);
}

TEST(ProgressTable, ThoseNotHeardOfForLongestMakeWay) {
  status::ProgressTable progress_table;
  for (std::uint32_t n = 0; n <= status::ProgressTable::kMaxEntries; ++n)
    progress_table.observe(kStart + n * 1s, {node(n)});
  EXPECT_EQ(progress_table.entries().size(), status::ProgressTable::kMaxEntries);
  EXPECT_FALSE(progress_table.entries().contains(node(0)));
}

TEST(ProgressTable, OnlyWholePeersThatFellSilentAreProbedAndLessAndLessOften) {
  using Result = status::ProgressTable::ProbeResult;
  status::ProgressTable progress_table;
  progress_table.observe(kStart, {node(1), {}, 100});
  progress_table.observe(kStart, {node(2), {}, 49});
  EXPECT_TRUE(progress_table.take_due_probes(kStart + 500ms, 100, 4).empty());
  int probes = 0;
  for (Instant now = kStart; now < kStart + 1h; now += 1s) {
    for (const NodeId& due : progress_table.take_due_probes(now, 100, 4)) {
      EXPECT_EQ(due, node(1));
      progress_table.on_probed(now, now, due, Result::kNoAnswer);
      ++probes;
    }
  }
  EXPECT_EQ(probes, 15);
  EXPECT_EQ(progress_table.entries().at(node(1)).blocks, 100U);

  progress_table.observe(kStart + 2h, {node(1), {}, 100});
  progress_table.on_probed(kStart + 2h, kStart + 1h, node(1), Result::kDoesNotServe);
  EXPECT_FALSE(progress_table.entries().at(node(1)).has_left);
  progress_table.on_probed(kStart + 3h, kStart + 3h, node(1), Result::kDoesNotServe);
  EXPECT_TRUE(progress_table.entries().at(node(1)).has_left);
  EXPECT_EQ(progress_table.entries().at(node(1)).blocks, 0U);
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
