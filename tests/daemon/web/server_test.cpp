#include "daemon/web/server.hpp"

#include <atomic>
#include <chrono>
#include <deque>
#include <filesystem>
#include <future>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/util/error.hpp"
#include "daemon/base/text.hpp"
#include "daemon/web/metrics.hpp"
#include "tests/daemon/web/example_status.hpp"
#include "tests/daemon/web/http_client.hpp"

namespace freshet::web {
namespace {

using namespace std::chrono_literals;
using test::http_get;
using test::HttpClient;
using test::HttpReply;

Options on_loopback(std::uint16_t port = 0) {
  return {resolve({"127.0.0.1", port}, Lookup::kLocalOnly).at(0)};
}

bool contains(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

class WebServer : public testing::Test {
 protected:
  [[nodiscard]] HttpReply reply_to(std::string_view request) const {
    const HttpClient client(port);
    client.send(request);
    return client.reply();
  }

  std::atomic<int> asks = 0;
  Server server{on_loopback(), [this](const Server::OnStatus& answer) {
                  ++asks;
                  answer(test::example_status());
                }};
  std::uint16_t port = server.listener().port;
};

TEST_F(WebServer, ServesEveryRouteWithTheProtectiveHeaders) {
  for (const char* path : {"/", "/page.js", "/status", "/metrics", "/healthz"}) {
    const HttpReply reply = http_get(port, path);
    EXPECT_EQ(reply.code, 200) << path;
    EXPECT_TRUE(contains(reply.head, fmt::format("Content-Length: {}\r\n", reply.body.size()))) << path;
    for (const char* header : {"default-src 'none'", "frame-ancestors 'none'", "nosniff", "no-store"})
      EXPECT_TRUE(contains(reply.head, header)) << path << " lacks " << header;
  }
  EXPECT_EQ(http_get(port, "/metrics").body, render_metrics(test::example_status()));
}

TEST_F(WebServer, HeadSendsNoBodyAndTheConnectionIsKept) {
  const HttpReply first = reply_to(
      "HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
      "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
  EXPECT_TRUE(contains(first.head, "Content-Length: 3\r\n"));
  EXPECT_EQ(HttpReply::parse(first.body).body, "ok\n");
}

TEST_F(WebServer, BadRequestsAreRefusedWithoutAskingTheDaemon) {
  const std::string start = "GET /status HTTP/1.1\r\nHost: localhost\r\n";
  EXPECT_EQ(reply_to("GET /status HTTP/1.0\r\nhOsT: other.example\r\n\r\n").code, 403);
  EXPECT_EQ(reply_to("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\nhi").code, 405);
  EXPECT_EQ(reply_to(start + "Content-Length: 99999999999\r\n\r\n").code, 400);
  EXPECT_EQ(reply_to(start + "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n").code, 400);
  EXPECT_EQ(reply_to(start + "Cookie: " + std::string(20'000, 'a') + "\r\n\r\n").code, 431);
  EXPECT_EQ(reply_to("\x16\x03\x01 hello\r\n\r\n").code, 400);
  EXPECT_EQ(asks, 0);
}

TEST_F(WebServer, RequestsShareAStatusUntilItIsStale) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 50; ++i) ASSERT_EQ(http_get(port, "/status").code, 200);
  const int asks_before = asks;
  EXPECT_LE(asks_before, 1 + (std::chrono::steady_clock::now() - start) / 250ms);
  std::this_thread::sleep_for(260ms);
  EXPECT_EQ(http_get(port, "/status").code, 200);
  EXPECT_EQ(asks, asks_before + 1);
}

TEST_F(WebServer, IdleAndHalfOpenConnectionsMakeWay) {
  const std::ptrdiff_t before = open_descriptors();
  std::deque<HttpClient> idlers;
  for (int i = 0; i < 500; ++i) idlers.emplace_back(port).send(i % 2 == 0 ? "" : "GET / HTTP/1.1\r\nHo");
  EXPECT_EQ(http_get(port, "/healthz").code, 200);
  EXPECT_LE(open_descriptors() - before - std::ssize(idlers), 64);
  EXPECT_EQ(idlers.front().read_to_end(), "");
}

// Lowers the limit on descriptors until only so many more can be opened.
class DescriptorShortage {
 public:
  explicit DescriptorShortage(int spare) {
    getrlimit(RLIMIT_NOFILE, &usual_);
    const int lowest_free = open("/dev/null", O_RDONLY | O_CLOEXEC);
    close(lowest_free);
    const rlimit lowered{static_cast<rlim_t>(lowest_free + spare), usual_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lowered);
  }
  DescriptorShortage(const DescriptorShortage&) = delete;
  DescriptorShortage& operator=(const DescriptorShortage&) = delete;
  ~DescriptorShortage() { setrlimit(RLIMIT_NOFILE, &usual_); }

 private:
  rlimit usual_{};
};

TEST_F(WebServer, WithoutDescriptorsAnIdleConnectionMakesWay) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UndefinedBehaviorSanitizer needs descriptors of its own";
#endif
  const std::array<HttpClient, 10> idlers;
  const HttpClient client;
  const DescriptorShortage shortage(3);
  for (const HttpClient& idler : idlers) idler.connect(port);
  client.connect(port);
  client.send_get("/healthz");
  EXPECT_EQ(client.reply().code, 200);
}

TEST_F(WebServer, APortInUseNamesTheCauseAndTheFlag) {
  try {
    const Server second(on_loopback(port), {});
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(contains(error.what(), "in use; ")) << error.what();
    EXPECT_TRUE(contains(error.what(), "--http")) << error.what();
  }
}

// The daemon answers when the test says so. A second ask would throw, and fail its request.
class WebServerOfAStuckDaemon : public testing::Test {
 protected:
  std::promise<Server::OnStatus> asked;
  std::future<Server::OnStatus> answer = asked.get_future();
  std::atomic<bool> is_stuck = true;
  std::optional<Server> server{std::in_place, on_loopback(), [this](Server::OnStatus on_status) {
                                 if (is_stuck) return asked.set_value(std::move(on_status));
                                 on_status({});
                               }};
  std::uint16_t port = server->listener().port;
};

TEST_F(WebServerOfAStuckDaemon, AsksOnceSaysSoAndRecovers) {
  std::deque<HttpClient> clients;
  for (const char* path : {"/healthz", "/status", "/metrics"}) clients.emplace_back(port).send_get(path);
  EXPECT_EQ(http_get(port, "/").code, 200);
  for (const HttpClient& client : clients) EXPECT_EQ(client.reply().code, 503);
  is_stuck = false;
  answer.get()({});
  EXPECT_EQ(http_get(port, "/healthz").code, 200);
}

TEST_F(WebServerOfAStuckDaemon, MayBeAnsweredAfterItIsGone) {
  const HttpClient client(port);
  client.send_get("/status");
  answer.wait();
  server.reset();
  answer.get()(test::example_status());
  EXPECT_NE(client.reply().code, 200);
}

}  // namespace
}  // namespace freshet::web
