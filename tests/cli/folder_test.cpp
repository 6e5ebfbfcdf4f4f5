#include <csignal>

#include <fcntl.h>
#include <sys/resource.h>

#include "core/util/random.hpp"
#include "tests/cli/processes.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

class Folders : public Processes {
 protected:
  JsonLine expect_copy(const std::string& link, Arguments flags = {}) {
    const Outcome outcome = fetch(link, "copy", std::move(flags));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(describe_tree(copy) == describe_tree(source));
    return outcome.events("complete").at(0);
  }

  Outcome examine(const Arguments& arguments, int node = 1) {
    lab::Child child(peer_command("freshet", node, arguments));
    return finish(child);
  }

  Path source = folder / "source";
  Path copy = folder / "copy";
};

TEST_F(Folders, TheSystemsHeadersArriveEqual) {
  source = "/usr/include";
  if (!fs::is_directory(source)) GTEST_SKIP() << "this machine has no " << source;
  expect_copy(start_seed(source).link);
}

TEST_F(Folders, OddNamesModesAndLinksArriveEqualInEitherCoding) {
  make_tree(source, 1, 200, 400'000);
  for (const char* coding : {"adaptive", "dense"}) {
    fs::remove_all(copy);
    expect_copy(start_seed(source.native() + "/", {"--coding", coding}).link);
  }
}

TEST_F(Folders, FewDescriptorsAreEnough) {
  fs::create_directory(source);
  for (int i = 0; i < 300; ++i) put_file(source / std::to_string(i), Rng(i).bytes(i % 2 == 0 ? 70'000 : 70));
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit few{100, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  EXPECT_NO_THROW(expect_copy(start_seed(source).link));
  setrlimit(RLIMIT_NOFILE, &usual);
}

TEST_F(Folders, HolesAreNeitherSentNorStored) {
  constexpr std::uint64_t kBytes = std::uint64_t{20} << 30;
  const Bytes data = Rng(1).bytes(1000);
  File(source, O_WRONLY | O_CREAT, 0644).write_at(kBytes / 2, data);
  fs::resize_file(source, kBytes);
  const Outcome outcome = fetch(start_seed(source).link, "copy");
  EXPECT_EQ(outcome.events("complete").at(0).number("packets_received"), 1);
  const File image(copy, O_RDONLY);
  Bytes found(data.size());
  ASSERT_EQ(image.read_at(kBytes / 2, found), data.size());
  EXPECT_EQ(found, data);
  EXPECT_EQ(fs::file_size(copy), kBytes);
  EXPECT_LT(image.status().st_blocks, 1000);
}

TEST_F(Folders, APipeIsSkippedWithAWarning) {
  make_tree(source, 2, 3, 100);
  ASSERT_EQ(mkfifo((source / "pipe").c_str(), 0600), 0);
  const Seed seed = start_seed(source);
  EXPECT_NE(seed.process->standard_error().find("source/pipe is skipped"), std::string::npos);
  fs::remove(source / "pipe");
  expect_copy(seed.link);
}

TEST_F(Folders, AnUpdateFetchesLittleMoreThanWhatChanged) {
  make_tree(folder / "old", 3, 100, 2'000'000);
  make_tree(source, 3, 100, 2'000'000);
  put_file(source / "m: new", Rng(1).bytes(200'000));
  const JsonLine complete = expect_copy(start_seed(source).link, {"--reuse", folder / "old"});
  EXPECT_LE(complete.number("packets_received"), 5);
  EXPECT_GT(complete.number("bytes_found"), 2'000'000);
}

TEST_F(Folders, ARightTargetIsCheckedAndThenServesOthers) {
  make_tree(source, 4, 30, 300'000);
  make_tree(folder / "mirror", 4, 30, 300'000);
  const Seed seed = start_seed(source);
  const auto mirror = start_fetch(seed.link, "mirror", {"--keep-seeding"}, 2);
  EXPECT_EQ(await_event(*mirror, "complete").number("packets_received"), 0);
  seed.process->signal(SIGTERM);
  ASSERT_EQ(finish(*seed.process).status, 0);
  expect_copy(seed.link, {"--listen", seed.address().text()});
}

TEST_F(Folders, VerifyNamesWhatDiffersWithNoPeerOnceTheManifestIsKnown) {
  fs::create_directory(source);
  for (const char* name : {"a", "b\n\xff", "c"}) put_file(source / name, Rng(*name).bytes(500));
  std::string link;
  {
    const Seed seed = start_seed(source);
    link = seed.link;
    EXPECT_EQ(examine({"verify", link, source}).events("verified").at(0).number("bytes"), 1500);
  }
  flip_byte(source / "b\n\xff", 0);
  const Outcome outcome = examine({"verify", link, source});
  expect_error(outcome, 1, "in 1 place");
  EXPECT_EQ(outcome.events("difference").at(0).text("path_hex"), "620aff");
  EXPECT_EQ(outcome.events("difference").at(0).text("kind"), "content");
}

TEST_F(Folders, InspectListsAShareAsText) {
  fs::create_directory(source);
  fs::permissions(source, fs::perms{0750});
  put_file(source / "red\x1b[31m", Bytes(12, 1));
  fs::create_symlink("/etc", source / "z");
  const Seed seed = start_seed(source);
  EXPECT_EQ(examine({"inspect", seed.link}).events("entry").size(), 3U);
  const Outcome outcome = run("freshet", {"inspect", seed.link, "--state-dir", state_of(1), "--listen",
                                          "127.0.0.1:0", "--no-discovery"});
  ASSERT_GE(outcome.out.size(), 3U);
  EXPECT_EQ(Arguments(outcome.out.end() - 3, outcome.out.end()),
            (Arguments{"drwxr-x---              0  source", "-rw-r--r--             12  red\\x1b[31m",
                       "lrwxrwxrwx              0  z -> /etc"}));
}

TEST_F(Folders, BothEndsNameAFileThatIsEditedCutShortOrRemoved) {
  fs::create_directory(source);
  const std::array names{"cut", "edited", "intact", "removed"};
  for (const char* name : names) put_file(source / name, Rng(*name).bytes(200'000));
  const Seed seed = start_seed(source);
  fs::resize_file(source / "cut", 10);
  flip_byte(source / "edited", 100'000);
  fs::remove(source / "removed");
  const Outcome outcome = fetch(seed.link, "copy", {"--timeout", "3"});
  expect_error(outcome, 1, "withdrawn cut, edited, removed");
  EXPECT_TRUE(outcome.events("peer_banned").empty());
  const std::string said = seed.process->standard_error();
  for (const char* news : {"cut has been cut short", "edited has changed", "removed has been removed"}) {
    EXPECT_NE(said.find(news), std::string::npos) << said;
  }
  EXPECT_EQ(said.find("intact"), std::string::npos) << said;
}

TEST_F(Folders, AFetcherMayStartBeforeItsSeedAndHasItsTargetToItself) {
  make_tree(source, 5, 10, 100'000);
  const Seed gone = start_seed(source);
  gone.process->signal(SIGINT);
  ASSERT_EQ(finish(*gone.process).status, 0);
  const auto early = start_fetch(gone.link, "copy");
  await_event(*early, "progress");
  expect_error(fetch(gone.link, "copy", {}, 2), 1, "another process is fetching");
  const Seed seed = start_seed(source, {"--listen", gone.address().text()});
  EXPECT_EQ(finish(*early).status, 0);
  EXPECT_TRUE(describe_tree(copy) == describe_tree(source));
}

}  // namespace
}  // namespace freshet::test
