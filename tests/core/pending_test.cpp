#include "core/util/pending.hpp"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

TEST(Pending, WhatFollowsAReadyResultRunsAtOnce) {
  Pending<int> doubled = Pending(2).then([](Pending<int> first) { return 2 * std::move(first).get(); });
  EXPECT_TRUE(doubled.is_ready());
  EXPECT_EQ(std::move(doubled).get(), 4);
}

TEST(Pending, WhatFollowsAnUnfinishedResultRunsOnlyInGet) {
  int calls = 0;
  Pending<int> doubled = Pending<int>::until([&] { return ++calls; }).then([](Pending<int> first) {
    return 2 * std::move(first).get();
  });
  EXPECT_FALSE(doubled.is_ready());
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(std::move(doubled).get(), 2);
}

TEST(Pending, GetLetsGoOfWhatTheWorkHeld) {
  const auto held = std::make_shared<int>(7);
  auto pending = Pending<int>::until([held] { return *held; });
  EXPECT_EQ(held.use_count(), 2);
  EXPECT_EQ(std::move(pending).get(), 7);
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace freshet::test
