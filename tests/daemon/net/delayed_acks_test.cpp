#include "daemon/net/delayed_acks.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <gtest/gtest.h>
#include <poll.h>

#include "core/util/random.hpp"
#include "daemon/net/socket_option.hpp"

namespace freshet::test {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

constexpr std::size_t kPieceBytes = 4000;
constexpr std::size_t kRecordBytes = 8 * kPieceBytes;

class DelayedAcks : public testing::Test {
 protected:
  DelayedAcks() {
    tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
    // Loopback's segments are so large that the window could fall to one, which also counts as readable.
    net::try_set_option(acceptor.native_handle(), IPPROTO_TCP, TCP_MAXSEG, 1460);
    far_end.connect(acceptor.local_endpoint());
    far_end.set_option(tcp::no_delay(true));
    acceptor.accept(near_end);
    acks.emplace(near_end.native_handle());
    acks->on_drained(kRecordBytes);
  }

  void arrive(std::size_t bytes) {
    const std::size_t expected = near_end.available() + bytes;
    asio::write(far_end, asio::buffer(Bytes(bytes)));
    for (int wait = 0; wait < 10'000 && near_end.available() < expected; ++wait) poll(nullptr, 0, 1);
  }

  bool is_readable(int wait_ms = 0) {
    pollfd watched{.fd = near_end.native_handle(), .events = POLLIN};
    return poll(&watched, 1, wait_ms) == 1;
  }

  // As a data connection does it. Returns the bytes that it read.
  std::size_t serve(std::size_t record_bytes_left) {
    if (!is_readable() || acks->postpones_read(record_bytes_left)) return 0;
    Bytes bytes(near_end.available());
    asio::read(near_end, asio::buffer(bytes));
    acks->on_drained(record_bytes_left - bytes.size());
    return bytes.size();
  }

  asio::io_context context;
  tcp::socket near_end{context};
  tcp::socket far_end{context};
  std::optional<net::DelayedAcks> acks;
};

TEST_F(DelayedAcks, AConnectionWithNothingToWriteWakesOnlyForAWholeRecord) {
  arrive(kRecordBytes - 1);
  EXPECT_FALSE(is_readable());
  arrive(1);
  EXPECT_EQ(serve(kRecordBytes), kRecordBytes);
}

TEST_F(DelayedAcks, PiecesThatWritesAcknowledgeStayUnreadUntilTheRecordIsWhole) {
  for (std::size_t come = kPieceBytes; come <= kRecordBytes; come += kPieceBytes) {
    acks->on_write_blocked(kPieceBytes);
    arrive(kPieceBytes);
    EXPECT_TRUE(is_readable());
    EXPECT_EQ(serve(kRecordBytes), come == kRecordBytes ? kRecordBytes : 0);
    EXPECT_FALSE(is_readable());
    acks->on_writable();
  }
}

TEST_F(DelayedAcks, ASecondPieceIsReadIfNoWriteHasAcknowledgedTheFirst) {
  acks->on_write_blocked(kPieceBytes);
  arrive(kPieceBytes);
  EXPECT_EQ(serve(kRecordBytes), 0);
  arrive(kPieceBytes);
  EXPECT_EQ(serve(kRecordBytes), 2 * kPieceBytes);
}

TEST_F(DelayedAcks, TheEndOfTheConnectionIsNotPostponed) {
  acks->on_write_blocked(kPieceBytes);
  arrive(kPieceBytes);
  EXPECT_EQ(serve(kRecordBytes), 0);
  far_end.close();
  EXPECT_TRUE(is_readable(10'000));
  EXPECT_EQ(serve(kRecordBytes), kPieceBytes);
}

TEST_F(DelayedAcks, NoOrderOfArrivalsAndWritesKeepsAWholeRecordWaitingOrTheSocketReadable) {
  Rng rng(1);
  for (int record = 0; record < 200; ++record) {
    std::size_t unread = 1 + rng.below(kRecordBytes);
    acks->on_drained(unread);
    for (std::size_t to_come = unread; to_come > 0;) {
      if (rng.below(2) == 0) acks->on_writable();
      if (rng.below(2) == 0) acks->on_write_blocked(rng.below(3) * kPieceBytes);
      const std::size_t bytes = std::min<std::size_t>(to_come, 1 + rng.below(2 * kPieceBytes));
      arrive(bytes);
      to_come -= bytes;
      unread -= serve(unread);
      ASSERT_FALSE(is_readable()) << record;
    }
    ASSERT_EQ(unread, 0) << record;
  }
}

}  // namespace
}  // namespace freshet::test
