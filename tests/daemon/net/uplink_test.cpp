#include "daemon/net/uplink.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include "daemon/base/file.hpp"
#include "daemon/net/send_limit.hpp"
#include "daemon/net/socket_option.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

struct FakeSender final : net::Uplink::Sender {
  [[nodiscard]] bool has_bytes_queued() const override { return is_queued; }

  bool is_queued = true;
};

class Uplink : public testing::Test {
 protected:
  // The senders take turns at it for five seconds.
  void send_at(std::size_t bytes_per_second) {
    for (std::size_t step = 0; step < 1000; ++step) {
      now += 5ms;
      uplink.on_resuming(now);
      uplink.on_written(now, senders.at(step % senders.size()), bytes_per_second / 200);
    }
  }

  std::size_t share(std::size_t records_queued = 1) {
    return uplink.bytes_in_flight(records_queued).value_or(0);
  }

  std::array<FakeSender, 6> senders;
  net::Uplink uplink;
  Instant now{};
};

TEST_F(Uplink, QueuesSomeMillisecondsWorthAtAnyRate) {
  uplink.on_round_trip(100us);
  for (const std::size_t rate : {12'500'000, 125'000'000, 1'250'000'000}) {
    send_at(rate);
    EXPECT_GT(share() * senders.size(), rate / 100);
    EXPECT_LT(share() * senders.size(), rate / 50);
  }
  EXPECT_GT(share(8), 8 * share(2));
}

TEST_F(Uplink, RaisesItsBudgetWhileTheInterfaceIdles) {
  uplink.on_round_trip(100us);
  send_at(12'500'000);
  const std::size_t when_busy = share();
  for (FakeSender& sender : senders) sender.is_queued = false;
  send_at(12'500'000);
  EXPECT_GT(share(), 3 * when_busy);
}

TEST_F(Uplink, AConnectionHasRoomForASecondPieceWhileTheFirstIsUnacknowledged) {
  const File socket(::socket(AF_INET, SOCK_STREAM, 0), "a socket");
  if (!net::try_set_option(socket.descriptor(), SOL_SOCKET, SO_BUF_LOCK, 0))
    GTEST_SKIP() << "this kernel cannot lift a limit on a send buffer";
  uplink.on_round_trip(100us);
  net::SendLimit limit(socket.descriptor());
  for (const std::size_t rate : {625'000, 6'250'000, 12'500'000, 25'000'000}) {
    send_at(rate);
    limit.adjust(now, uplink, 1);
    const std::size_t piece = limit.next_piece(63'516);
    EXPECT_GT(piece, share() / 3) << rate;
    EXPECT_LT(piece, share() * 6 / 10) << rate;
  }
}

TEST_F(Uplink, LeavesLongPathsToTcp) {
  uplink.on_round_trip(20ms);
  send_at(600'000);
  EXPECT_EQ(uplink.bytes_in_flight(1), std::nullopt);
}

TEST_F(Uplink, LeavesMoreUnsentOnlyOnAFastLink) {
  send_at(125'000'000);
  EXPECT_EQ(uplink.unsent_bytes(), 64 << 10);
  send_at(1'500'000'000);
  EXPECT_EQ(uplink.unsent_bytes(), 512 << 10);
}

}  // namespace
}  // namespace freshet::test
