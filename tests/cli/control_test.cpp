// The control socket, and what a daemon holds on to.
#include <deque>
#include <utility>

#include <sys/socket.h>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "daemon/control/socket.hpp"
#include "tests/cli/daemons.hpp"
#include "tests/cli/raw_peer.hpp"

namespace freshet::test {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr double kSlackBytes = 4e9;  // The sanitizers hold on to freed memory.
#else
constexpr double kSlackBytes = 8e6;
#endif

class Control : public Daemons {
 protected:
  // What the daemon sends back for these bytes.
  [[nodiscard]] Bytes answer_to(ByteView bytes) const {
    const File connection = control::connect_to(daemon.state).value();
    send(connection.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    Bytes answer(4096);
    answer.resize(std::max<ssize_t>(recv(connection.descriptor(), answer.data(), answer.size(), 0), 0));
    return answer;
  }

  [[nodiscard]] std::string error_for(ByteView bytes) const {
    const Bytes answer = answer_to(bytes);
    return parse<proto::Reply>(ByteView(answer).subspan(control::kLengthBytes), "no reply").error();
  }

  static proto::Reply ask(const Daemon& whom, const proto::Request& request) {
    return control::ask(control::connect_to(whom.state).value(), request);
  }

  static proto::Status status_of(const Daemon& whom) {
    proto::Request request;
    request.mutable_query();
    return ask(whom, request).status();
  }

  Daemon daemon = start_daemon(0);
};

TEST_F(Control, TheSocketIsItsOwnersAndSoIsTheFolder) {
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(control::socket_path(daemon.state)).permissions(),
            perms::owner_read | perms::owner_write);
  lab::Child second(peer_command("freshet", 0, {"daemon"}));
  expect_error(finish(second), 1, "a daemon is running");
  EXPECT_EQ(daemon.ask({"list"}).status, 0);
  daemon.process.reset();
  expect_error(daemon.ask({"list"}), 1, "no daemon is running");
}

TEST_F(Control, AStateFolderMayHaveALongPath) {
  const std::string state = folder / std::string(200, 's');
  std::filesystem::rename(state_of(1), state);
  lab::Child deep({lab::sibling_program("freshet"), "daemon", "--state-dir", state, "--listen", "127.0.0.1:0",
                   "--no-discovery", "--backend", "cpu", "--json"});
  await_event(deep, "ready");
  EXPECT_EQ(run("freshet", {"list", "--state-dir", state}).status, 0);
}

TEST_F(Control, VersionOneIsPinned) {
  std::ignore = daemon.seed(write_file("a", {}));
  // Version 1: pause the share "1"; then remove the share "9".
  EXPECT_EQ(error_for(from_hex("0700000008012a030a0131")), "");
  EXPECT_EQ(daemon.status("a").text("state"), "paused");
  const std::string refusal = "the daemon has no share 9; see `freshet list`";
  EXPECT_EQ(to_hex(answer_to(from_hex("0900000008013a050a030a0139"))),
            "2f0000000a2d" + to_hex(bytes_of(refusal)));
}

TEST_F(Control, AMalformedRequestGetsAnErrorAndIdleClientsLockNobodyOut) {
  std::deque<File> idle;
  for (int i = 0; i < 200; ++i) idle.push_back(control::connect_to(daemon.state).value());
  for (const auto& [request, cause] : {std::pair{"ffffffff", "over 64 KiB"},
                                       {"01000000ff", "cannot be read"},
                                       {"00000000", "no version"},
                                       {"050000000801fa0600", "does not know"},
                                       {"07000000080112030a0161", "not an absolute path"}}) {
    EXPECT_NE(error_for(from_hex(request)).find(cause), std::string::npos) << cause;
  }
  EXPECT_LT(status_of(daemon).node().open_descriptors(), 100U);
}

TEST_F(Control, IdleAndHalfOpenPeersAreBoundedAndATransferGoesOn) {
  const Bytes content = Rng(1).bytes(1'000'000);
  const std::string link = daemon.seed(write_file("source", content));
  std::deque<RawSocket> idle;
  const auto open_500 = [&] {
    idle.clear();
    for (int i = 0; i < 500; ++i) {
      idle.emplace_back(daemon.address.port);
      if (i % 2 == 0)
        idle.back().send(from_hex(i % 4 == 0 ? "160301400001" : "465245"));  // The start of each greeting.
    }
    EXPECT_TRUE(idle.front().is_closed_in_silence());
    return status_of(daemon).node();
  };
  const proto::Node first = open_500();
  open_500();
  const proto::Node third = open_500();
  EXPECT_LT(third.open_descriptors(), 300U);
  EXPECT_LT(static_cast<double>(third.resident_bytes()),
            static_cast<double>(first.resident_bytes()) + kSlackBytes);
  ASSERT_EQ(fetch(link, "copy").status, 0);
  EXPECT_TRUE(holds("copy", content));
}

// Through the socket, as a process for each request would take most of the time.
TEST_F(Control, SharesThatComeAndGoLeaveNothingBehind) {
  const Daemon fetcher = start_daemon(1, {"--download-dir", folder / "in"});
  const auto are_whole = [](const Daemon& whom) {
    return std::ranges::all_of(status_of(whom).shares(), [](const proto::Share& share) {
      return share.state() == proto::Share::SEEDING;
    });
  };
  const auto come_and_go = [&](int count) {
    for (int i = 0; i < count; ++i) {
      proto::Request request;
      request.mutable_seed()->set_path(write_file(fmt::format("file{}", i), Rng(i).bytes(100'000)));
      request.mutable_seed()->mutable_publishing()->set_block_words(64);  // Few generators to make.
      ask(daemon, request);
    }
    ASSERT_TRUE(eventually([&] { return are_whole(daemon); }));
    for (int i = 0; i < count; ++i) {
      proto::Request request;
      request.mutable_link()->set_text(fmt::format("file{}", i));
      const std::string link = ask(daemon, request).link();
      request.mutable_fetch()->set_link(link);
      ask(fetcher, request);
    }
    ASSERT_TRUE(eventually([&] { return are_whole(fetcher); }));
    for (int i = 0; i < count; ++i) {
      proto::Request request;
      request.mutable_remove()->mutable_share()->set_text(fmt::format("file{}", i));
      request.mutable_remove()->set_delete_content(true);
      for (const Daemon* whom : {&fetcher, &std::as_const(daemon)}) EXPECT_EQ(ask(*whom, request).kept(), "");
    }
  };
  const std::array descriptors{status_of(daemon).node().open_descriptors(),
                               status_of(fetcher).node().open_descriptors()};
  const auto is_at_rest = [&] {
    return descriptors == std::array{status_of(daemon).node().open_descriptors(),
                                     status_of(fetcher).node().open_descriptors()};
  };
  const auto memory = [&] {
    return static_cast<double>(status_of(daemon).node().resident_bytes() +
                               status_of(fetcher).node().resident_bytes());
  };
  come_and_go(20);
  ASSERT_TRUE(eventually(is_at_rest));
  const double warm = memory();
  come_and_go(200);
  EXPECT_TRUE(eventually(is_at_rest));
  EXPECT_TRUE(eventually([&] { return memory() < warm + kSlackBytes; })) << memory() - warm;
}

}  // namespace
}  // namespace freshet::test
