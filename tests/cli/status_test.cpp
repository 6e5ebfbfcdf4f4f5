// A daemon's status says no more than is so, and it goes on by itself when a disk comes back.
#include <csignal>

#include <sched.h>
#include <sys/mount.h>

#include "core/util/random.hpp"
#include "tests/cli/daemons.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

class TrueStatus : public Daemons {
 protected:
  // Whether any process has a deleted file of this test open.
  [[nodiscard]] bool holds_deleted_file() const {
    std::error_code gone;
    for (const Path& process : fs::directory_iterator("/proc")) {
      for (fs::directory_iterator open(process / "fd", gone); !gone && open != fs::directory_iterator();
           open.increment(gone)) {
        const std::string path = fs::read_symlink(*open, gone);
        if (path.starts_with(folder.path().native()) && path.ends_with("(deleted)")) return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool counts(double whole, double all) const {
    return eventually([&] {
      const JsonLine status = origin.status(link);
      return status.number("receivers_whole") == whole && status.number("receivers") == all;
    });
  }

  void restart_origin() {
    origin.process->signal(SIGTERM);
    EXPECT_EQ(finish(*origin.process).status, 0);
    origin = start_daemon(0, {"--listen", origin.address.text()});
    EXPECT_TRUE(origin.comes_to(link, "seeding"));
  }

  const Bytes content = Rng(1).bytes(2'000'000);
  Daemon origin = start_daemon(0);
  const std::string link = origin.seed(write_file("source", content));
};

TEST_F(TrueStatus, ZonesAndTheBytesThatCrossThemAreShown) {
  const Daemon fetcher = start_daemon(1, {"--zone", "rack-7"});
  fetcher.event("complete", {"add", link, "-o", folder / "copy", "--wait"});
  const JsonLine node = fetcher.event("node", {"status"});
  EXPECT_EQ(node.text("zone"), "rack-7");
  EXPECT_GE(node.number("bytes_received_across_zones"), content.size());
  EXPECT_EQ(origin.event("peer", {"peers"}).text("zone"), "rack-7");

  const Daemon mate = start_daemon(2, {"--zone", origin.event("node", {"status"}).text("zone")});
  fetcher.event("paused", {"pause", "copy"});
  mate.event("complete", {"add", link, "-o", folder / "second", "--wait"});
  EXPECT_EQ(mate.event("node", {"status"}).number("bytes_received_across_zones"), 0);
}

TEST_F(TrueStatus, ADeletedCopyStopsSeedingFreesItsSpaceAndIsNoLongerCounted) {
  const Daemon fetcher = start_daemon(1);
  fetcher.event("complete", {"add", link, "-o", folder / "copy", "--wait"});
  ASSERT_TRUE(counts(1, 1));
  fs::remove(folder / "copy");
  EXPECT_TRUE(fetcher.comes_to("copy", "failed"));
  EXPECT_TRUE(eventually([&] { return !holds_deleted_file(); }));
  EXPECT_TRUE(counts(0, 1));

  write_file("copy", content);
  EXPECT_TRUE(fetcher.comes_to("copy", "seeding"));
  EXPECT_TRUE(counts(1, 1));
}

TEST_F(TrueStatus, AChangedSourceHasFailedButServesTheRestUntilItIsRestored) {
  fs::create_directory(folder / "tree");
  for (const char* name : {"tree/large", "tree/other"}) write_file(name, content);
  const std::string tree_link = origin.seed(folder / "tree");
  ASSERT_EQ(fetch(tree_link, "first").status, 0);
  fs::remove(folder / "tree/other");
  ASSERT_TRUE(origin.comes_to("tree", "failed"));
  EXPECT_NE(origin.status("tree").text("problem").find("other is missing"), std::string::npos);
  EXPECT_TRUE(eventually([&] { return !holds_deleted_file(); }));

  const auto second = start_fetch(tree_link, "second", {"--timeout", "0"});
  while (await_event(*second, "progress").number("bytes") < 1'000'000) continue;
  write_file("tree/other", content);
  EXPECT_TRUE(origin.comes_to("tree", "seeding"));
  EXPECT_EQ(finish(*second).status, 0);
}

TEST_F(TrueStatus, ACopyThatIsEditedInPlaceFails) {
  const Daemon fetcher = start_daemon(1);
  fetcher.event("complete", {"add", link, "-o", folder / "copy", "--wait"});
  flip_byte(folder / "copy", 1'000'000);
  ASSERT_TRUE(fetcher.comes_to("copy", "failed"));
  EXPECT_NE(fetcher.status("copy").text("problem").find("has other content"), std::string::npos);
}

TEST_F(TrueStatus, DeletingSparesNewerContentUnderAServedName) {
  fs::create_directory(folder / "tree");
  for (const char* name : {"tree/old", "tree/weights"}) write_file(name, content);
  std::ignore = origin.seed(folder / "tree");
  const Bytes newer = Rng(2).bytes(content.size());
  fs::rename(write_file("new", newer), folder / "tree/weights");
  EXPECT_NE(origin.event("removed", {"remove", "tree", "--delete"}).text("kept"), "");
  EXPECT_TRUE(holds("tree/weights", newer) && !is_present(folder / "tree/old"));
}

TEST_F(TrueStatus, AReceiverThatRemovedTheShareIsNotWholeButAFetchThatEndedIs) {
  ASSERT_EQ(fetch(link, "fetched", {}, 2).status, 0);
  const Daemon fetcher = start_daemon(1);
  fetcher.event("complete", {"add", link, "-o", folder / "copy", "--wait"});
  ASSERT_TRUE(counts(2, 2));
  fetcher.event("removed", {"remove", link, "--delete"});
  ASSERT_TRUE(counts(1, 2));
  const JsonLine least = origin.event("receiver", {"status", link});
  EXPECT_EQ(least.text("peer"), fetcher.id);
  EXPECT_EQ(least.number("bytes"), 0);
}

TEST_F(TrueStatus, ARestartedOriginRemembersWhoDiedAndFindsOutWhoLeftMeanwhile) {
  const Daemon whole = start_daemon(1);
  whole.event("complete", {"add", link, "-o", folder / "whole", "--wait"});
  Daemon dying = start_daemon(2, {"--down-limit", "100kB/s"});
  dying.event("added", {"add", link, "-o", folder / "half"});
  ASSERT_TRUE(counts(1, 2));
  ASSERT_TRUE(eventually([&] { return origin.event("receiver", {"status", link}).number("bytes") > 0; }));
  dying.process.reset();
  restart_origin();
  EXPECT_TRUE(counts(1, 2));
  EXPECT_EQ(origin.event("receiver", {"status", link}).text("peer"), dying.id);
  EXPECT_GT(origin.event("receiver", {"status", link}).number("bytes"), 0);

  origin.event("paused", {"pause", link});
  whole.event("removed", {"remove", link});
  origin.event("resumed", {"resume", link});
  EXPECT_TRUE(counts(0, 2));

  write_file("source", Bytes{1});
  std::ignore = origin.seed(folder / "source");
  EXPECT_EQ(origin.status("source").number("receivers"), 0);
}

// In a mount namespace of the test's own.
class Mounts : public Daemons {
 protected:
  void SetUp() override {
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
      GTEST_SKIP() << "mounting needs root";
    for (const Path& path : {disk, point}) fs::create_directory(path);
    ASSERT_EQ(mount("disk", disk.c_str(), "tmpfs", 0, nullptr), 0);
    attach();
  }

  void TearDown() override {
    for (const Path& path : {point, disk}) umount2(path.c_str(), MNT_DETACH);
  }

  void attach() const { ASSERT_EQ(mount(disk.c_str(), point.c_str(), nullptr, MS_BIND, nullptr), 0); }

  void restart_without_disk(Daemon& daemon, const Arguments& flags = {}) {
    daemon.process->signal(SIGTERM);
    ASSERT_EQ(finish(*daemon.process).status, 0);
    ASSERT_EQ(umount(point.c_str()), 0);
    daemon = start_daemon(1, flags);
  }

  const Path disk = folder / "disk";
  const Path point = folder / "point";
  const Bytes content = Rng(1).bytes(2'000'000);
};

TEST_F(Mounts, AFetchWaitsForItsDiskAndWritesNothingBeneathIt) {
  const Seed seed = start_seed(write_file("source", content));
  Daemon daemon = start_daemon(1, {"--down-limit", "100kB/s", "--download-dir", point / "in"});
  daemon.event("added", {"add", seed.link});
  ASSERT_TRUE(eventually([&] { return daemon.status("1").number("bytes") > 100'000; }));
  restart_without_disk(daemon, {"--download-dir", point / "in"});
  ASSERT_TRUE(daemon.comes_to("1", "waiting"));
  EXPECT_NE(daemon.status("1").text("problem").find("is not mounted at " + point.native()),
            std::string::npos);
  daemon.event("resumed", {"resume", "1"});
  EXPECT_EQ(daemon.ask({"add", seed.link, "--wait", "--timeout", "1"}).status, 1);
  EXPECT_TRUE(fs::is_empty(point));

  attach();
  ASSERT_TRUE(daemon.comes_to("1", "seeding"));
  EXPECT_GT(daemon.status("1").number("bytes_found"), 0);
  EXPECT_TRUE(holds("disk/in/source", content));
}

TEST_F(Mounts, ASeedOfAWholeVolumeWaitsForItAndKeepsItsLink) {
  write_file("point/file", content);
  Daemon daemon = start_daemon(1);
  const manifest::Ticket ticket = manifest::parse_link(daemon.seed(point)).ticket;
  restart_without_disk(daemon);
  ASSERT_TRUE(daemon.comes_to("1", "waiting"));
  lab::Child boot_script(
      {lab::sibling_program("freshet"), "add", point, "--state-dir", daemon.state, "--json"});
  await_event(boot_script, "progress");
  attach();
  EXPECT_EQ(manifest::parse_link(finish(boot_script).events("link").at(0).text("link")).ticket, ticket);
}

TEST_F(Mounts, AVolumeIsFilledAndSharedWithoutItsLostAndFound) {
  make_tree(folder / "source", 1, 10, 100'000);
  fs::create_directory(point / "lost+found");
  write_file("point/lost+found/#12", Bytes{1});
  fs::permissions(point / "lost+found", fs::perms{0700});
  const Seed seed = start_seed(folder / "source");
  const Outcome outcome = fetch(seed.link, "point");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  lab::Child verify(peer_command("freshet", 1, {"verify", seed.link, point}));
  EXPECT_EQ(finish(verify).status, 0);
  EXPECT_TRUE(holds("point/lost+found/#12", {1}));

  // As a user who cannot read lost+found: root without its rights over others' files.
  ASSERT_EQ(chown((point / "lost+found").c_str(), 12345, 12345), 0);
  Arguments command = peer_command("freshet", 2, {"seed", point});
  command.insert(command.begin(), {"/usr/bin/setpriv", "--bounding-set=-dac_override,-dac_read_search"});
  lab::Child plain(command);
  ASSERT_EQ(fetch(await_event(plain, "link").text("link"), "copy").status, 0);
  EXPECT_EQ(describe_tree(folder / "copy"), describe_tree(folder / "source"));
}

}  // namespace
}  // namespace freshet::test
