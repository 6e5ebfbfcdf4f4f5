#include "tools/common/config.hpp"

#include <cstdlib>
#include <fstream>

#include <gtest/gtest.h>

#include "daemon/base/text.hpp"
#include "tools/common/settings.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
class Config : public testing::Test {
 protected:
  Config() {
    for (const tools::Setting& setting : tools::all_settings()) set(setting.variable(), "");
    for (const char* name : {"FRESHET_CONFIG", "XDG_CONFIG_HOME"}) set(name, "");
    set("HOME", folder / "home");
    set("XDG_CONFIG_DIRS", fmt::format("relative:{}", folder / "site"));
  }

  void TearDown() override {
    for (const auto& [name, value] : before_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  void set(const std::string& name, const std::string& value) {
    const char* old = getenv(name.c_str());
    before_.try_emplace(name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
    setenv(name.c_str(), value.c_str(), 1);
  }

  void write(const std::string& text, const std::string& place = "home/.config") {
    std::filesystem::create_directories(folder / place + "/freshet");
    std::ofstream(folder / place + "/freshet/config.toml") << text;
  }

  static tools::PeerOptions completed(tools::PeerOptions options = {}) {
    tools::complete_options(options);
    return options;
  }

  static std::string complaint() {
    try {
      completed();
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  lab::TemporaryFolder folder;

 private:
  std::map<std::string, std::optional<std::string>> before_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(Config, FlagsOverrideTheEnvironmentWhichOverridesTheFile) {
  write("up_limit = '1M'\ndown_limit = '1M'\ngpu = 1\npeers = ['a:1', 'b:2']\ndiscovery = false");
  set("FRESHET_UP_LIMIT", "2M");
  set("FRESHET_DOWN_LIMIT", "2M");
  set("FRESHET_PEERS", "c:3, [::1]:4");
  const tools::PeerOptions options = completed({.node = {.up_limit = 3e6}, .settled = {"up_limit"}});
  EXPECT_EQ(options.node.up_limit, 3e6);
  EXPECT_EQ(options.node.down_limit, 2e6);
  EXPECT_EQ(options.backend.device, 1);
  EXPECT_EQ(options.node.peers, (std::vector<HostPort>{{"c", 3}, {"::1", 4}}));
  EXPECT_FALSE(options.node.discovery);
  set("FRESHET_UP_LIMIT", "none");
  EXPECT_FALSE(completed().node.up_limit);
}

TEST_F(Config, TheFileIsLookedForWhereXdgSays) {
  EXPECT_EQ(completed().backend.device, 0);
  write("gpu = 1", "site");
  EXPECT_EQ(completed().backend.device, 1);
  write("gpu = 2");
  EXPECT_EQ(completed().backend.device, 2);
  write("gpu = 3", "own");
  set("XDG_CONFIG_HOME", folder / "own");
  EXPECT_EQ(completed().backend.device, 3);
  set("FRESHET_CONFIG", folder / "absent");
  EXPECT_NE(complaint().find("No such file"), std::string::npos);
  EXPECT_EQ(completed({.config_file = folder / "site/freshet/config.toml"}).backend.device, 1);
}

TEST_F(Config, AFileFromWindowsWorksAndItsPathsStartFromItsFolder) {
  write("\xef\xbb\xbfstate_dir = 'state'\r\ndownload_dir = '~/in'\r\nhttp = 8080\r\ninterfaces = 'eth0'\r\n");
  const tools::PeerOptions options = completed();
  EXPECT_EQ(options.state_dir, folder / "home/.config/freshet/state");
  EXPECT_EQ(options.daemon.download_dir, folder / "home/in");
  EXPECT_EQ(options.daemon.http.value().text(), "127.0.0.1:8080");
  EXPECT_EQ(options.node.interfaces, std::vector<std::string>{"eth0"});
}

TEST_F(Config, AMistakeNamesItsLineOrVariable) {
  set("FRESHET_MEMORY", "1G");
  for (const auto& [text, cause] :
       {std::pair{"\nlisen = ':1'", ":2: unknown key lisen"},
        {"\n\n[daemon]", ":3: unknown key daemon"},
        {"memory = 512", ":1: memory has a wrong value; make it a size of 16M"},
        {"peers = [\n'a:1',\n'b:',\n]", ":3: peers has a wrong value; make it HOST or HOST:PORT"},
        {"down_limit = 100", ":1: down_limit: 100 is ambiguous"},
        {"allow = ['abc']", ":1: allow has a wrong value"},
        {"discovery = 'never'", ":1: discovery has a wrong value; make it true or false"},
        {"state_dir = true", ":1: state_dir has a wrong value"},
        {"up_limit = 50M", ":1: "}}) {
    write(text);
    EXPECT_NE(complaint().find(fmt::format("config.toml{}", cause)), std::string::npos) << complaint();
  }
  set("FRESHET_BACKEND", "tpu");
  EXPECT_EQ(complaint(), "FRESHET_BACKEND has the wrong value tpu; make it one of auto|cpu|gpu");
}

TEST_F(Config, AnAddressWithoutAPortGetsItsUsualOne) {
  write("listen = '::'\nadvertise = 'node7'\npeers = ['192.0.2.7', '2001:db8::1']\nhttp = '0.0.0.0'");
  const tools::PeerOptions options = completed();
  EXPECT_EQ(options.node.listen.value().text(), "[::]:7441");
  EXPECT_EQ(options.node.advertise, (HostPort{"node7", 7441}));
  EXPECT_EQ(options.node.peers, (std::vector<HostPort>{{"192.0.2.7", 7441}, {"2001:db8::1", 7441}}));
  EXPECT_EQ(options.daemon.http.value().text(), "0.0.0.0:7442");
}

TEST_F(Config, TheSampleShowsEverySettingAndSetsNone) {
  const Path sample = FRESHET_CONFIG_DIR "/freshet.toml";
  EXPECT_TRUE(completed({.config_file = sample}).settled.empty());
  std::ifstream lines(sample);
  std::string uncommented;
  for (std::string line; std::getline(lines, line);) {
    if (line.find(" = ") != std::string::npos) uncommented += line.substr(2) + "\n";
  }
  write(uncommented);
  EXPECT_EQ(completed().settled.size(), tools::all_settings().size());
}

}  // namespace
}  // namespace freshet::test
