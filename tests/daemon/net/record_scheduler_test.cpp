#include "daemon/net/record_scheduler.hpp"

#include <utility>

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

class RecordScheduling : public testing::Test {
 protected:
  struct Path {
    Duration packet_time;
    bool is_preferred = false;
    bool is_woken = false;
    std::size_t running = 0;
    Instant done_at = kNever;
    std::size_t carried = 0;
  };

  // Sends so many packets, with at most 64 waiting. Returns the time that it took.
  Duration send(std::span<Path> paths, std::size_t packets) {
    std::vector<net::RecordScheduler::CarrierRef> carriers;
    for (Path& path : paths)
      carriers.push_back(scheduler.add_carrier(
          now, {[&path] { path.is_woken = true; }, carriers.size(), path.is_preferred}));
    const Instant start = now;
    for (std::size_t pushed = 0, carried = 0; carried < packets && now < start + 60s; now += 100us) {
      for (; pushed < packets && scheduler.waiting() < 64; ++pushed)
        scheduler.push(now, StreamId{3}, {{RequestId{}}});
      for (std::size_t i = 0; i < paths.size(); ++i) {
        Path& path = paths[i];
        if (now < path.done_at && !std::exchange(path.is_woken, false)) continue;
        scheduler.on_run_sent(now, carriers[i], path.running);
        path.carried += path.running;
        carried += path.running;
        path.running = scheduler.take(now, carriers[i]).packets.size();
        path.done_at = path.running == 0 ? kNever : now + static_cast<int>(path.running) * path.packet_time;
      }
    }
    return now - start;
  }

  net::RecordScheduler scheduler;
  Instant now{1h};
};

TEST_F(RecordScheduling, PathsOfSimilarSpeedAddUp) {
  std::array<Path, 2> paths{{{500us}, {1000us}}};
  EXPECT_LT(send(paths, 3000), 1020ms);
}

TEST_F(RecordScheduling, AFarSlowerPathIsOnlyProbed) {
  std::array<Path, 2> paths{{{25ms}, {500us}}};
  EXPECT_LT(send(paths, 10'000), 5050ms);
  EXPECT_LE(paths[0].carried, 4U);
  EXPECT_GE(paths[0].carried, 2U);
}

TEST_F(RecordScheduling, APreferredPathCarriesEverything) {
  std::array<Path, 2> paths{{{100us}, {5ms, true}}};
  send(paths, 500);
  EXPECT_EQ(paths[1].carried, 500U);
}

TEST_F(RecordScheduling, AClosedStreamsPacketsAreDropped) {
  for (const StreamId stream : {StreamId{3}, StreamId{5}}) {
    scheduler.set_stream(stream, nullptr);
    scheduler.push(now, stream, {{RequestId{}}});
  }
  scheduler.remove_stream(StreamId{3});
  EXPECT_EQ(scheduler.find_stream(StreamId{3}), nullptr);
  EXPECT_EQ(scheduler.take(now, scheduler.add_carrier(now, {[] {}})).stream, StreamId{5});
  EXPECT_EQ(scheduler.waiting(), 0U);
}

}  // namespace
}  // namespace freshet::test
