#include <csignal>

#include <unistd.h>

#include "core/util/random.hpp"
#include "gpu/backend_choice.hpp"
#include "tests/cli/processes.hpp"

namespace freshet::test {
namespace {

class BadInput : public Processes {
 protected:
  Outcome seed_outcome(const Arguments& arguments) {
    lab::Child child(peer_command("freshet", 1, arguments));
    return finish(child);
  }

  // A link whose seed has gone.
  std::string stale_link() { return start_seed(write_file("source", Bytes(100, 1))).link; }

  [[nodiscard]] bool has_partial() const {
    return std::ranges::any_of(std::filesystem::directory_iterator(folder.path()),
                               [](const auto& entry) { return entry.path().extension() == ".part"; });
  }
};

TEST_F(BadInput, AMissingPath) {
  const Outcome outcome = seed_outcome({"seed", folder / "no\nsuch\x1b[2J"});
  expect_error(outcome, 1, "no\\x0asuch\\x1b[2J: No such file");
  EXPECT_EQ(outcome.events("error").size(), 1U);
}

TEST_F(BadInput, APathThatIsNoFile) {
  ASSERT_EQ(mkfifo((folder / "fifo").c_str(), 0600), 0);
  expect_error(seed_outcome({"seed", folder / "fifo"}), 1, "not a regular file");
}

TEST_F(BadInput, AnUnreadablePath) {
  // Root reads any file of its own making, but not one that the kernel offers for writing only.
  const std::string path = geteuid() == 0 ? "/proc/sys/vm/drop_caches" : write_file("secret", {});
  if (geteuid() != 0) std::filesystem::permissions(path, std::filesystem::perms::none);
  expect_error(seed_outcome({"seed", path}), 1, "cannot open");
}

TEST_F(BadInput, AMistypedLink) {
  std::string link = stale_link();
  link[20] = link[20] == 'a' ? 'b' : 'a';
  expect_error(fetch(link, "copy"), 1, "checksum");
  expect_error(fetch("https://example.org/file", "copy"), 1, "not a link");
}

TEST_F(BadInput, APortInUse) {
  const Seed seed = start_seed(write_file("source", {}));
  expect_error(seed_outcome({"seed", folder / "source", "--listen", seed.address().text()}), 1,
               "already in use");
}

TEST_F(BadInput, AnExistingOrImpossibleTarget) {
  const Seed seed = start_seed(write_file("source", Bytes(100, 1)));
  write_file("precious", Bytes{1, 2, 3});
  expect_error(fetch(seed.link, "precious"), 1, "already exists");
  EXPECT_TRUE(holds("precious", {1, 2, 3}));
  expect_error(fetch(seed.link, "missing/copy"), 1, "No such file");
}

TEST_F(BadInput, AnUnreachableSeed) {
  expect_error(fetch(stale_link(), "copy", {"--timeout", "1"}), 1, "Connection refused");
  EXPECT_FALSE(has_partial() || std::filesystem::exists(folder / "copy"));
}

TEST_F(BadInput, AnInterruptedFetchFailsAndLeavesNothing) {
  const auto fetcher = start_fetch(stale_link(), "copy");
  await_event(*fetcher, "progress");
  EXPECT_TRUE(has_partial());
  fetcher->signal(SIGINT);
  expect_error(finish(*fetcher), 1, "stopped before");
  EXPECT_FALSE(has_partial());
}

TEST_F(BadInput, AWrongSecret) {
  const Seed seed = start_seed(write_file("source", Bytes(100, 1)));
  manifest::Link link = manifest::parse_link(seed.link);
  link.ticket.secret[0] ^= 1;
  expect_error(fetch(manifest::format_link(link), "copy", {"--timeout", "2"}), 1, "does not serve this link");
}

TEST_F(BadInput, ASourceThatChangesIsWithdrawnAndItsDenseSeedIsNotBanned) {
  Bytes content = Rng(1).bytes(500'000);
  const Seed seed = start_seed(write_file("source", content), {"--coding", "dense"});
  content[200'000] ^= 1;
  write_file("source", content);
  const Outcome outcome = fetch(seed.link, "copy", {"--timeout", "3"});
  expect_error(outcome, 1, "a peer has withdrawn the file");
  EXPECT_TRUE(outcome.events("peer_banned").empty());
  EXPECT_NE(seed.process->standard_error().find("has changed"), std::string::npos);
}

TEST_F(BadInput, AGpuThatIsNotThere) {
  if (make_backend({})->name() == "gpu") GTEST_SKIP() << "this machine has a GPU";
  expect_error(seed_outcome({"seed", write_file("source", {}), "--backend", "gpu"}), 1, "--backend");
}

TEST_F(BadInput, WrongUsage) {
  expect_error(run("freshet", {}), 2, "a command is needed");
  expect_error(run("freshet", {"sead", "x"}), 2, "sead is not a command");
  expect_error(run("freshet", {"fetch"}), 2, "LINK");
  expect_error(run("freshet", {"fetch", "x", "freshet:abcdefghijklmnop"}), 2, "freshet:****************;");
  expect_error(run("freshet-lab", {"crypt", "a", "b", "-K", "0123456789abcdef"}), 2, "****************");
  expect_error(run("freshet-lab", {"fhe", "keygen", "--dimension", "64", "x"}), 2, "512");
  expect_error(run("freshet-lab", {"fhe", "encrypt", "x", "2", "y"}), 2, "BIT");
  expect_error(run("freshet-lab", {"fhe", "and", "x", "-", "-", "y"}), 1, "both be standard input");
  expect_error(run("freshet", {"seed", "x", "--coding", "thick"}), 2, "thick");
  expect_error(run("freshet", {"seed", "x", "--listen", "7441"}), 2, "HOST:PORT");
  expect_error(run("freshet", {"seed", "x", "--block-words", "0"}), 2, "--block-words");
  expect_error(run("freshet", {"seed", "x", "--gpu-memory", "lots"}), 2, "512MiB");
  expect_error(run("freshet", {"seed", "x", "--up-limit", "fast"}), 2, "10MiB/s");
  expect_error(run("freshet", {"fetch", "x", "--down-limit", "0"}), 2, "above zero");
  expect_error(run("freshet-lab", {"hash", "--parsha256", "-l", "64", "x"}), 2, "64");
}

}  // namespace
}  // namespace freshet::test
