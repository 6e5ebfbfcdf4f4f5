#include "daemon/net/connection_count.hpp"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

// Where the count stops growing, if each connection's thread and flow carry so much, and the link so much.
std::size_t settled(double thread_rate, double flow_rate, double link_rate) {
  std::size_t open = 1;
  for (int sample = 0; sample < 100; ++sample) {
    const auto count = static_cast<double>(open);
    const double rate = std::min(link_rate, count * std::min(thread_rate, flow_rate));
    open = std::max(open, net::data_connections_for(rate, open, rate / count / thread_rate,
                                                    8 - std::min<std::size_t>(8, open)));
  }
  return open;
}

TEST(ConnectionCount, GrowsUntilTheLinkIsFullAndLittleFurther) {
  for (const double thread_rate : {300e6, 500e6, 800e6}) {
    const auto carried = static_cast<double>(settled(thread_rate, 1e12, 12e9)) * thread_rate;
    EXPECT_GE(carried, 12e9) << thread_rate;
    EXPECT_LE(carried, 1.4 * 12e9) << thread_rate;
  }
}

TEST(ConnectionCount, GrowsPastFlowsOfTenGigabitsThatLeaveTheThreadsIdle) {
  EXPECT_GE(settled(5e9, 1.2e9, 12e9), 10);
}

TEST(ConnectionCount, DoublesOnlyWhileThreadsAreSpare) {
  EXPECT_EQ(net::data_connections_for(1e9, 2, 0.6, 6), 4);
  EXPECT_EQ(net::data_connections_for(1e9, 2, 0.6, 1), 3);
  EXPECT_EQ(net::data_connections_for(1e9, 2, 0.6, 0), 2);
  EXPECT_EQ(net::data_connections_for(1e9, 2, 0.2, 6), 2);
}

TEST(ConnectionCount, StaysAtOneOnAGigabitLinkHoweverBusy) { EXPECT_EQ(settled(100e6, 1e12, 120e6), 1); }

}  // namespace
}  // namespace freshet::test
