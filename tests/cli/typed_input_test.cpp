// Arguments as people type them, and errors that name their cause.
#include <csignal>

#include <netinet/in.h>
#include <sys/socket.h>

#include "tests/cli/shell.hpp"

namespace freshet::test {
namespace {

class TypedInput : public Daemons {
 protected:
  // The message of a fetch that can reach nobody.
  std::string failure_of(const Arguments& command) {
    const Outcome outcome = run_command(command);
    EXPECT_EQ(outcome.status, 1) << outcome.err;
    std::string message = outcome.events("error").at(0).text("message");
    EXPECT_FALSE(has_text(message, "check that the seed is running"));
    return message;
  }

  Arguments fetch_from(const std::string& peer, const Arguments& flags) {
    const std::string bare = manifest::format_link({manifest::parse_link(seed.link).ticket});
    return peer_command("freshet", 1, joined({"fetch", bare, "-o", folder / "copy", "--peer", peer}, flags));
  }

  static void expect_words(const std::string& message, std::initializer_list<const char*> parts) {
    for (const char* part : parts) EXPECT_TRUE(has_text(message, part)) << part << " is not in: " << message;
  }

  const Bytes content = Bytes(1000, 7);
  const Seed seed = start_seed(write_file("source", content));
};

TEST_F(TypedInput, ATimeoutHasAUnitAndALinkMayHaveSlashes) {
  EXPECT_EQ(fetch(std::string(seed.link).insert(8, "//"), "copy", {"--timeout", "5m"}).status, 0);
  EXPECT_TRUE(holds("copy", content));
  seed.process->signal(SIGSTOP);
  expect_error(fetch(seed.link, "late", {"--timeout", "1500ms"}, 2), 1, "no progress for 1.5 s");
  expect_error(fetch(seed.link, "late", {"--timeout", "soon"}), 2, "30s, 5m or 1h");
}

TEST_F(TypedInput, AnAmbiguousValueIsShownBothWays) {
  expect_error(fetch(seed.link, "copy", {"--down-limit", "100"}), 2, "100MB/s for megabytes, 100Mbit/s");
  expect_error(fetch(seed.link, "copy", {"--up-limit", "10Mb"}), 2, "10MB/s for bytes or 10Mbit/s");
  expect_error(fetch(seed.link, "copy", {"--gpu-memory", "2048"}), 2, "2048M for megabytes");
  expect_error(fetch(seed.link, "copy", {"--peer", "::1:2"}), 2, "[::1:2] for an address alone or [::1]:2");
  expect_error(run("freshet-lab", {"swarm", "--down-limit", "100"}), 2, "ambiguous");
  expect_error(run("freshet-lab", {"simulate", "--seed-up", "1Gb"}), 2, "ambiguous");
  expect_error(run("freshet-lab", {"simulate", write_file("a.toml", bytes_of("[seed]\nup = 100"))}), 1,
               "a.toml:2: seed.up: 100 is ambiguous");
  EXPECT_EQ(fetch(seed.link, "copy", {"--down-limit", "100000", "--up-limit", "1"}).status, 0);
}

TEST_F(TypedInput, TheLabTakesUnitsAndEitherSpellingOfDefence) {
  const auto summary = [](const Arguments& arguments) {
    const Arguments small{"simulate", "--size", "200k", "--peers", "2", "--attackers", "1", "--json"};
    return run("freshet-lab", joined(small, arguments)).events("summary").at(0).dump();
  };
  const std::string plain =
      summary({"--defence", "none", "--delay", "0.002", "--join-within", "3", "--start", "0.5"});
  EXPECT_EQ(summary({"--defense", "none", "--delay", "2ms", "--join-within", "0.05m", "--start", "500ms"}),
            plain);
  const char* file =
      "defenses = ['none']\ndelay = '2ms'\nchurn.join_within = '3s'\nattackers.start = '500 ms'";
  EXPECT_EQ(summary({write_file("a.toml", bytes_of(file))}), plain);
  expect_error(run("freshet-lab", {"simulate", "--delay", "1m"}), 2, "from 0 to 10 seconds");
  expect_error(run("freshet-lab", {"swarm", "--defense", "hope"}), 2, "hope is not none");
}

TEST_F(TypedInput, APortMayBeLeftOut) {
  if (!can_unshare()) GTEST_SKIP() << "it needs namespaces";
  lab::Child other(
      unshared({"--net"}, peer_command("freshet", 2, {"seed", folder / "source", "--listen", "0.0.0.0"})));
  await_event(other, "link");
  EXPECT_TRUE(has_text(process_file(other.pid(), "net/tcp"), "00000000:1D11 "));  // 0.0.0.0:7441.
  lab::Child mapped(unshared({"--net"}, peer_command("freshet", 2,
                                                     {"seed", folder / "source", "--listen", "0.0.0.0:0",
                                                      "--advertise", "2001:db8::7"})));
  EXPECT_TRUE(await_event(mapped, "link").text("link").ends_with("@2001:db8::7:7441"));
}

TEST_F(TypedInput, ARefusedPortAndAPeerThatWillNotServeHaveTheirOwnRemedies) {
  const Seed other = start_seed(write_file("other", {}), {}, 2);
  const Arguments brief{"--timeout", "2"};
  expect_words(failure_of(fetch_from(other.address().text(), brief)),
               {"does not serve this link", "current link", "`freshet id`"});
  other.process->signal(SIGTERM);
  ASSERT_EQ(finish(*other.process).status, 0);
  expect_words(failure_of(fetch_from(other.address().text(), brief)),
               {"Connection refused", "nothing listens"});
  expect_words(
      failure_of(fetch_from(seed.address().text(), joined(brief, {"--allow", std::string(64, '0')}))),
      {"not among those of --allow", "this node's --allow"});
}

// A listener whose queue is full drops new connections, as a firewall does.
TEST_F(TypedInput, AFilteredPortIsToldFromAStoppedPeer) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const File listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "listener");
  ASSERT_TRUE(bind(listener.descriptor(), generic, size) == 0 && listen(listener.descriptor(), 0) == 0 &&
              getsockname(listener.descriptor(), generic, &size) == 0);
  const File queued(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "queued");
  ASSERT_EQ(connect(queued.descriptor(), generic, size), 0);
  const std::string filtered = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
  expect_words(failure_of(fetch_from(filtered, {"--timeout", "1"})), {"(no answer)", "firewall"});

  seed.process->signal(SIGSTOP);
  const std::string message =
      failure_of(fetch_from(filtered, {"--timeout", "12", "--peer", seed.address().text()}));
  expect_words(message,
               {(filtered + " (the connection timed out)").c_str(), "open that TCP port",
                (seed.address().text() + " (it did not answer in time)").c_str(), "the port is open"});
}

TEST_F(TypedInput, NoRouteAndAnUnknownNameHaveTheirOwnRemedies) {
  if (!can_unshare()) GTEST_SKIP() << "it needs namespaces";
  const Arguments flags{"--timeout", "2", "--listen", "0.0.0.0:0"};
  expect_words(failure_of(unshared({"--net"}, fetch_from("192.0.2.7", flags))),
               {"192.0.2.7:7441 (Network is unreachable)", "add a route"});
  expect_words(failure_of(unshared({"--net"}, fetch_from("nobody.invalid", flags))),
               {"nobody.invalid:7441 (", "DNS"});
}

}  // namespace
}  // namespace freshet::test
