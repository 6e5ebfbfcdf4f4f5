#include "daemon/web/metrics.hpp"

#include <sstream>

#include <gtest/gtest.h>

#include "core/util/bytes.hpp"
#include "daemon/base/file.hpp"
#include "tests/daemon/web/example_status.hpp"

namespace freshet::web {
namespace {

constexpr const char* kGoldenPath = FRESHET_SOURCE_DIR "/tests/data/metrics.txt";

std::string read_text(const Path& path) {
  const Bytes bytes = read_file_if_present(path).value();
  return {bytes.begin(), bytes.end()};
}

TEST(WebMetrics, MatchTheGoldenFile) {
  EXPECT_EQ(render_metrics(test::example_status()), read_text(kGoldenPath));
}

TEST(WebMetrics, PeersAddNoSeries) {
  proto::Status crowded = test::example_status();
  for (proto::Share& share : *crowded.mutable_shares()) {
    share.add_peers()->set_node("a");
    share.add_receivers()->set_node("b");
    share.add_bans()->set_node("c");
  }
  EXPECT_EQ(render_metrics(crowded), render_metrics(test::example_status()));
}

TEST(WebMetrics, TheManualNamesEveryOne) {
  const std::string manual = read_text(FRESHET_SOURCE_DIR "/docs/monitoring.md");
  std::istringstream words(render_metrics(test::example_status()));
  for (std::string word, name; words >> word;) {
    if (word != "TYPE") continue;
    words >> name;
    EXPECT_NE(manual.find('`' + name + '`'), std::string::npos) << name;
  }
}

}  // namespace
}  // namespace freshet::web
