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

TEST(Meter, FollowsASteadyRateAndFallsToZero) {
  Meter meter;
  for (int tick = 0; tick < 350; ++tick) meter.add(kStart + tick * 10ms, 1000);
  EXPECT_DOUBLE_EQ(meter.bytes_per_second(kStart + 3500ms), 100'000);
  EXPECT_EQ(meter.bytes_per_second(kStart + 5s), 0);
  EXPECT_EQ(meter.total(), 350'000U);
}

}  // namespace
}  // namespace freshet::test
