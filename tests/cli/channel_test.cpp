// Channels, with real daemons. tests/lan/test_rollout.py kills a follower at each step of a switch.
#include <csignal>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/release.hpp"
#include "tests/cli/shell.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

class Channel : public Daemons {
 protected:
  // The weights are the same in every version.
  Path make_version(int number) {
    const Path path = folder / fmt::format("v{}", number);
    fs::create_directory(path);
    put_file(path / "config", bytes_of(std::to_string(number)));
    put_file(path / "weights", Rng(1).bytes(1'000'000));
    return path;
  }

  std::string publish(const Path& path, const std::string& name = "prod") const {
    return origin.event("link", {"publish", name, path}).text("link");
  }

  void await_followers(int count = 1) const {
    origin.event("status", {"status", "prod", "--wait-for", std::to_string(count), "--timeout", "100"});
  }

  static void stop(Daemon& daemon) {
    daemon.process->signal(SIGTERM);
    EXPECT_EQ(finish(*daemon.process).status, 0);
  }

  [[nodiscard]] std::size_t releases_kept() const {
    return std::distance(fs::directory_iterator(folder / ".copy.releases"), {});
  }

  Daemon origin = start_daemon(0);
  Daemon follower = start_daemon(1);
  const Path copy = folder / "copy";
  const std::string link = publish(make_version(1));
};

TEST_F(Channel, AFollowerSwitchesRunsItsHookAndKeepsTwoReleases) {
  const std::string hook =
      fmt::format(R"sh(echo "$FRESHET_CHANNEL $FRESHET_RELEASE $(cat "$FRESHET_PATH/config")" >> '{}')sh",
                  Path(folder / "runs").native());
  follower.event("complete", {"add", link, "-o", copy, "--wait", "--on-complete", hook});
  const std::uint64_t inode = inode_of(copy / "weights");
  put_file(copy / "notes", Bytes{1});
  for (const int number : {2, 3}) {
    EXPECT_EQ(publish(make_version(number)), link);
    await_followers();
    EXPECT_EQ(describe_tree(fs::canonical(copy)), describe_tree(folder / fmt::format("v{}", number)));
    EXPECT_EQ(inode_of(copy / "weights"), inode);
    EXPECT_EQ(follower.status("prod").number("packets_received"), 1);
    ASSERT_TRUE(eventually([&] { return follower.status("copy").text("on_complete") == "done"; }));
  }
  EXPECT_EQ(text_of(read_file_if_present(folder / "runs").value()), "prod 1 1\nprod 2 2\nprod 3 3\n");
  // Of the first release, only the file that was not its own is left.
  ASSERT_TRUE(eventually(
      [&] { return has_text(follower.process->standard_error(), "had files that were not its own"); }));
  EXPECT_EQ(releases_kept(), 3U);
  const Outcome removed = follower.ask({"remove", "copy", "--delete"});
  EXPECT_EQ(removed.events("removed").at(0).text("kept"), folder / ".copy.releases");
  EXPECT_FALSE(is_present(copy));
  const fs::directory_entry kept = *fs::directory_iterator(folder / ".copy.releases");
  EXPECT_EQ(releases_kept(), 1U);
  EXPECT_EQ(describe_tree(kept).size(), 2U);
  EXPECT_TRUE(fs::exists(kept.path() / "notes"));
}

TEST_F(Channel, ARollbackMovesNothingEvenIfItsSourceWasOverwritten) {
  expect_error(origin.ask_for_text({"rollback", "prod"}), 1, "has had no other content");
  follower.event("complete", {"add", link, "-o", copy, "--wait"});
  const auto first = describe_times_and_links(folder / "v1");
  put_file(folder / "v1/config", bytes_of("broken"));
  put_file(folder / "v1/weights", Rng(1).bytes(1'000'000));
  publish(folder / "v1");
  await_followers();
  expect_error(follower.ask_for_text({"rollback", "prod"}), 1, "is not a channel that this daemon publishes");
  EXPECT_EQ(origin.event("rolled_back", {"rollback", "prod"}).number("release"), 3);
  await_followers();
  EXPECT_EQ(describe_times_and_links(fs::canonical(copy)), first);
  EXPECT_TRUE(holds("copy/config", {'1'}));
  EXPECT_EQ(follower.status("copy").number("bytes_received"), 0);
  ASSERT_TRUE(origin.comes_to("prod", "failed"));
  EXPECT_TRUE(has_text(origin.status("prod").text("problem"), "only followers serve this release"));
}

TEST_F(Channel, TheSameContentIsNoNewReleaseAndMayBeInSeveralChannels) {
  EXPECT_EQ(publish(folder / "v1"), link);
  EXPECT_EQ(origin.status("prod").number("release"), 1);
  const std::string plain = origin.seed(folder / "v1");
  const std::string staging = publish(folder / "v1", "staging");
  for (const auto& [name, text] :
       std::map<std::string, std::string>{{"a", link}, {"b", plain}, {"c", staging}}) {
    EXPECT_EQ(fetch(text, name, {}, 2).status, 0);
    EXPECT_EQ(describe_tree(folder / name), describe_tree(folder / "v1"));
  }
  EXPECT_EQ(origin.status("prod").number("receivers"), 0);
}

TEST_F(Channel, TheGateNamesWhoLagsAndWhy) {
  follower.event("complete", {"add", link, "-o", copy, "--wait"});
  fs::remove(copy);
  put_file(copy, Bytes{1});
  publish(make_version(2));
  ASSERT_TRUE(eventually([&] {
    return has_text(origin.event("receiver", {"status", "prod"}).text("problem"), "is in the way");
  }));
  const Outcome refused = origin.ask_for_text({"status", "prod", "--wait-for", "1", "--timeout", "0.1"});
  expect_error(refused, 1, "only 0 of 1 receivers hold release 2 of prod");
  EXPECT_TRUE(has_text(refused.err, fmt::format("{} at {} has 100% and is at release 1 (", host_name(),
                                                follower.address.text())))
      << refused.err;
  EXPECT_TRUE(holds("copy", {1}));
  fs::remove(copy);
  follower.event("resumed", {"resume", "copy"});
  await_followers();
  EXPECT_TRUE(holds("copy/config", {'2'}));
}

TEST_F(Channel, APublisherWithOnlyItsKeyBackGoesOnAboveTheFleetsNumber) {
  follower.event("complete", {"add", link, "-o", copy, "--wait"});
  publish(make_version(2));
  await_followers();
  stop(origin);
  const Path key = Path(origin.state) / "channel.key";
  fs::copy(key, Path(state_of(2)) / "channel.key");
  origin = start_daemon(2, {"--peer", follower.address.text()});
  EXPECT_EQ(manifest::parse_link(publish(make_version(3))).ticket, manifest::parse_link(link).ticket);
  await_followers();
  EXPECT_EQ(follower.status("copy").number("current_release"), 3);
  EXPECT_TRUE(holds("copy/config", {'3'}));
  fs::remove(Path(origin.state) / "channel.key");
  expect_error(origin.ask_for_text({"publish", "prod", folder / "v1"}), 1, "channel.key is missing");
}

TEST_F(Channel, APublisherFromAnOldBackupTakesNobodyBack) {
  stop(origin);
  const Path backup = folder / "state.db";
  fs::copy(Path(origin.state) / "state.db", backup);
  origin = start_daemon(0);
  follower.event("complete", {"add", publish(make_version(2)), "-o", copy, "--wait"});
  stop(origin);
  fs::copy(backup, Path(origin.state) / "state.db", fs::copy_options::overwrite_existing);
  origin = start_daemon(0, {"--peer", follower.address.text()});
  ASSERT_TRUE(eventually(
      [&] { return has_text(origin.status("prod").text("problem"), "has signed release 2 elsewhere"); }));
  EXPECT_TRUE(holds("copy/config", {'2'}));
  publish(make_version(3));
  await_followers();
  EXPECT_EQ(follower.status("copy").number("current_release"), 3);
}

TEST_F(Channel, AFailedPublishLeavesTheLatestReleaseServed) {
  expect_error(origin.ask_for_text({"publish", "prod", make_version(2), "--include", "*.gguf"}), 1,
               "leave no file");
  follower.event("complete", {"add", link, "-o", copy, "--wait"});
  EXPECT_TRUE(holds("copy/config", {'1'}));
  EXPECT_TRUE(has_text(origin.status("prod").text("problem"), "the last publish released nothing"));
  EXPECT_EQ(publish(folder / "v2"), link);
  await_followers();
}

TEST_F(Channel, ARemovedSymlinkComesBackAndAFollowerAddedAgainTakesOverItsReleases) {
  follower.event("complete", {"add", link, "-o", copy, "--wait"});
  fs::remove(copy);
  ASSERT_TRUE(eventually([&] { return is_present(copy); }));
  publish(make_version(2));
  await_followers();
  const std::uint64_t inode = inode_of(copy / "weights");
  follower.event("removed", {"remove", "copy"});
  publish(make_version(3));
  follower.event("complete", {"add", link, "-o", copy, "--wait"});
  EXPECT_EQ(inode_of(copy / "weights"), inode);
  EXPECT_TRUE(eventually([&] { return releases_kept() == 2; }));
  EXPECT_FALSE(has_text(follower.process->standard_error(), "has failed"));
}

TEST_F(Channel, TheHookRunsForASwitchEvenIfTheNextReleaseNeverComes) {
  stop(follower);
  follower = start_daemon(1, {"--down-limit", "2MB/s"});
  const std::string hook =
      fmt::format("cd '{}'; echo $FRESHET_RELEASE >> runs; until test -e go; do sleep 0.02; done",
                  folder.path().native());
  follower.event("added", {"add", link, "-o", copy, "--on-complete", hook});
  await_followers();
  publish(make_version(2));
  await_followers();
  put_file(make_version(3) / "large", Rng(2).bytes(50'000'000));
  publish(folder / "v3");
  ASSERT_TRUE(eventually([&] { return follower.status("copy").number("release") == 3; }));
  origin.event("paused", {"pause", "prod"});
  put_file(folder / "go", {});
  EXPECT_TRUE(eventually([&] { return holds("runs", {'1', '\n', '2', '\n'}); }));
}

TEST_F(Channel, BadRequestsChangeNothing) {
  expect_error(origin.ask_for_text({"publish", folder / "v1", "prod"}), 1, "cannot name a channel");
  expect_error(origin.ask_for_text({"publish", "prod", folder / "absent"}), 1, "No such file");
  expect_error(origin.ask_for_text({"link", "prod", "--new-secret"}), 1, "whose link never changes");
  EXPECT_EQ(origin.status("prod").text("state"), "seeding");
  const Path taken = make_version(2);
  const auto before = describe_tree(taken);
  expect_error(follower.ask_for_text({"add", link, "-o", taken}), 1, "is in the way");
  EXPECT_EQ(describe_tree(taken), before);
  follower.event("complete", {"add", link, "-o", copy, "--wait"});
  const Digest content_id = load_le<Digest>(from_hex(follower.status("copy").text("id")).data());
  const manifest::Link of_release{manifest::release_ticket(manifest::parse_link(link), content_id)};
  expect_error(follower.ask_for_text({"add", manifest::format_link(of_release)}), 1, "is of a release");
  origin.event("paused", {"pause", "prod"});
  follower.event("paused", {"pause", "prod"});
  expect_error(fetch(link, "other", {"--timeout", "0.3"}, 2), 1, "waiting for a release");
}

}  // namespace
}  // namespace freshet::test
