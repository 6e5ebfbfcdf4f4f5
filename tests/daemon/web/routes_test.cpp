#include "daemon/web/routes.hpp"

#include <gtest/gtest.h>

#include "daemon/base/json_line.hpp"
#include "daemon/web/hosts.hpp"
#include "daemon/web/page_files.hpp"
#include "tests/daemon/web/example_status.hpp"

namespace freshet::web {
namespace {

const std::vector<std::string> kNames{"Wall.Example.", "seed:8080"};

Request get(std::string target) { return {"GET", std::move(target), {"localhost"}}; }
Response response_to(const Request& request) { return std::get<Response>(route(request, kNames)); }

TEST(WebHosts, AddressesLocalhostAndGivenNamesAreAllowed) {
  for (const char* host : {"127.0.0.1", "192.0.2.7:80", "[::1]", "[2001:DB8::1]:8080", "localhost",
                           "LocalHost.:1", "localhost:", "wall.example", "WALL.example.:443", "seed"}) {
    EXPECT_TRUE(is_allowed_host(host, kNames)) << host;
  }
}

TEST(WebHosts, LookalikesAreRefused) {
  for (const char* host :
       {"", ".", ":80", "other.example", "localhost.other.example", "127.0.0.1.other.example",
        "a.wall.example", "awall.example", "localhost..", "localhost:80@other.example", "localhost:80:80",
        "[localhost]", "[::1", "[", "[::1]x", "::1", "1.2.3"}) {
    EXPECT_FALSE(is_allowed_host(host, kNames)) << host;
  }
  EXPECT_FALSE(is_allowed_host(std::string("127.0.0.1") + '\0' + ".example", kNames));
}

TEST(WebRoutes, AForeignHostIsRefusedEverywhereWithTheRemedy) {
  for (const char* path : {"/", "/status", "/metrics", "/healthz", "/absent"}) {
    const Response response = response_to({"GET", path, {"other.example"}});
    EXPECT_EQ(response.code, Code::forbidden);
    EXPECT_NE(response.body->find("--http-host"), std::string::npos);
  }
}

TEST(WebRoutes, OnlyHttp10MayNameNoHostAndNobodyTwo) {
  EXPECT_EQ(std::get<View>(route({.method = "GET", .target = "/healthz", .is_http_1_0 = true}, {})),
            View::kHealth);
  EXPECT_EQ(response_to({"GET", "/", {}}).code, Code::bad_request);
  EXPECT_EQ(response_to({"GET", "/", {"localhost", "other.example"}}).code, Code::bad_request);
}

TEST(WebRoutes, NothingCanBeChangedOrReadFromDisk) {
  for (const char* method : {"POST", "PUT", "DELETE", "OPTIONS", "get"})
    EXPECT_EQ(response_to({method, "/status", {"localhost"}}).code, Code::method_not_allowed) << method;
  for (const char* path : {"", "/../page.js", "/page.js/", "//", "/status/1"})
    EXPECT_EQ(response_to(get(path)).code, Code::not_found) << path;
}

TEST(WebRoutes, FilesHaveTheirTypesAndQueriesAreIgnored) {
  EXPECT_TRUE(response_to(get("/?a=b")).content_type.starts_with("text/html"));
  EXPECT_TRUE(response_to(get("/page.js")).content_type.starts_with("text/javascript"));
  EXPECT_TRUE(response_to(get("/page.css")).content_type.starts_with("text/css"));
  EXPECT_EQ(std::get<View>(route(get("/metrics?x"), {})), View::kMetrics);
}

TEST(WebRoutes, ThePageNeverTreatsTextAsMarkup) {
  for (const PageFile& file : page_files()) {
    for (const char* sink : {"innerHTML", "outerHTML", "insertAdjacentHTML", "document.write", "eval("})
      EXPECT_EQ(file.text.find(sink), std::string::npos) << file.name;
  }
}

TEST(WebRoutes, TheStatusIsOneEventALineWhateverTheNames) {
  Snapshot snapshot(std::make_shared<proto::Status>(test::example_status()));
  const Body body = snapshot.show(View::kEvents).body;
  std::istringstream lines(*body);
  std::string events;
  for (std::string line; std::getline(lines, line);)
    events += JsonLine::parse(line).value().text("event") + " ";
  EXPECT_EQ(events, "node status receiver receiver status map peer ban ");
  EXPECT_EQ(snapshot.show(View::kEvents).body, body);
}

}  // namespace
}  // namespace freshet::web
