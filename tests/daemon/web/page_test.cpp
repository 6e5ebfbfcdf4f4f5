#include "daemon/base/text.hpp"
#include "tests/cli/daemons.hpp"
#include "tests/daemon/web/http_client.hpp"
#include "tests/daemon/web/programs.hpp"

namespace freshet::test {
namespace {

constexpr const char* kHostileName = "<img src=x onerror=document.body.remove()>";

bool contains(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

// A seed, and a receiver that is too slow ever to finish.
class LivePage : public Daemons {
 protected:
  void SetUp() override {
    link = seed.seed(write_file(kHostileName, Bytes(5'000'000, 1)));
    receiver.event("added", {"add", link, "-o", folder / "copy"});
    ASSERT_TRUE(eventually([&] { return seed.status("1").number("receivers") == 1; }));
  }

  // The document once its scripts have run, without its templates. The browser can reach only loopback.
  std::string render(const std::string& chromium, const Daemon& daemon) {
    lab::Child browser({chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                        "--no-first-run", "--disable-background-networking", "--disable-component-update",
                        "--disable-sync", "--disable-extensions", "--no-proxy-server",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                        "--user-data-dir=" + folder / "browser", "--virtual-time-budget=500", "--dump-dom",
                        fmt::format("http://{}/", daemon.http->text())});
    const Outcome outcome = finish(browser);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    std::string document;
    for (const std::string& line : outcome.out) document += line;
    return document.substr(0, document.find("<template"));
  }

  Daemon seed = start_daemon(0, {"--http", "127.0.0.1:0"});
  Daemon receiver = start_daemon(1, {"--http", "127.0.0.1:0", "--down-limit", "10k"});
  std::string link;
};

TEST_F(LivePage, DrawsAShareAndKeepsItsNameAsText) {
  const auto chromium = find_program("chromium");
  if (!chromium) {
    ASSERT_EQ(secure_getenv("CI"), nullptr) << "tools/install-deps --check did not install chromium";
    GTEST_SKIP() << "chromium is not installed; run tools/install-deps --check";
  }
  const std::string document = render(*chromium, seed);
  for (const std::string& part : Arguments{
           R"(data-link="live")",
           ">&lt;img src=x onerror=document.body.remove()&gt;</bdi>",
           R"(aria-label="3 of 3 cells are whole")",
           R"(<li class="slowest")",
           R"(<tr class="peer">)",
           fmt::format(">{}</bdi>", receiver.address.text()),
       }) {
    EXPECT_TRUE(contains(document, part)) << part << " is not in " << document;
  }
  EXPECT_FALSE(contains(document, R"(<img src="x")"));
}

TEST_F(LivePage, NoRouteHoldsTheSecret) {
  const manifest::Ticket ticket = manifest::parse_link(link).ticket;
  // A link spells the content ID in its first 61 characters, and then the secret.
  const Arguments secrets{link.substr(61, 16), to_hex(ticket.secret), std::string(text_of(ticket.secret))};
  for (const Daemon* daemon : {&seed, &receiver}) {
    EXPECT_TRUE(contains(http_get(daemon->http->port, "/status").body, to_hex(ticket.content_id)));
    for (const char* path : {"/", "/status", "/metrics", "/healthz"}) {
      const HttpReply reply = http_get(daemon->http->port, path);
      EXPECT_EQ(reply.code, 200) << path;
      for (const std::string& secret : secrets)
        EXPECT_FALSE(contains(reply.head + reply.body, secret)) << path;
    }
  }
}

}  // namespace
}  // namespace freshet::test
