// A daemon's shares, from `add` to `remove`.
#include <csignal>
#include <utility>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "tests/cli/daemons.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

class Shares : public Daemons {
 protected:
  // A daemon that is partway through a fetch which would take it some 20 seconds.
  Daemon start_slow_fetch(int node, const std::string& name) {
    Daemon slow = start_daemon(node, {"--down-limit", "200k"});
    slow.event("added", {"add", link, "-o", folder / name});
    EXPECT_TRUE(eventually([&] { return slow.status(name).number("bytes") > 0; }));
    return slow;
  }

  const Bytes content = Rng(1).bytes(4'000'000);
  Daemon origin = start_daemon(0);
  const std::string link = origin.seed(write_file("source", content));
};

TEST_F(Shares, SeveralArriveOnOnePortAndTheSeedSeesThemLand) {
  const Daemon fetcher = start_daemon(1, {"--download-dir", folder / "in/box", "--memory", "16M"});
  fs::create_directory(folder / "tree");
  write_file("tree/leaf", Bytes(70'000, 7));
  const std::vector links{link, origin.seed(folder / "tree/"), origin.seed(write_file("empty", {}))};
  for (const std::string& one : links) fetcher.event("added", {"add", one});
  for (const std::string& one : links)
    EXPECT_EQ(fetcher.event("complete", {"add", one, "--wait"}).text("state"), "seeding");
  EXPECT_TRUE(holds("in/box/source", content) && holds("in/box/tree/leaf", Bytes(70'000, 7)) &&
              holds("in/box/empty", {}));
  EXPECT_EQ(fetcher.ask({"list"}).events("status").size(), 3U);
  EXPECT_EQ(fetcher.event("map", {"status", "source"}).text("cells"), "ffff");

  EXPECT_TRUE(eventually([&] { return origin.status(link).number("receivers_whole") == 1; }));
  EXPECT_EQ(origin.event("receiver", {"status", link}).text("peer"), fetcher.id);
  EXPECT_GE(origin.event("node", {"status"}).number("bytes_sent"), 4'070'000);
}

TEST_F(Shares, TheSeedNamesTheSlowestAndSeesPastItsNeighbours) {
  // This seed talks only to the relay.
  const Daemon relay = start_daemon(1);
  const Daemon seed = start_daemon(2, {"--allow", relay.id});
  manifest::Link far_link = manifest::parse_link(seed.seed(folder / "source"));
  relay.event("complete", {"add", manifest::format_link(far_link), "-o", folder / "near", "--wait"});
  expect_error(fetch(manifest::format_link(far_link), "refused", {"--timeout", "1"}, 3), 1,
               "not to this node");

  far_link.hints = {relay.address};
  const Daemon far = start_daemon(3, {"--down-limit", "200k"});
  far.event("added", {"add", manifest::format_link(far_link), "-o", folder / "far"});
  ASSERT_TRUE(eventually([&] {
    const std::vector<JsonLine> receivers = seed.ask({"status", "1"}).events("receiver");
    return receivers.size() == 2 && receivers[0].text("peer") == far.id && receivers[0].number("bytes") > 0;
  }));
  EXPECT_EQ(seed.status("1").number("peers"), 1);
  const std::vector<std::string> text = seed.ask_for_text({"status", "1"}).out;
  const std::string summary =
      fmt::format("1 of 2 whole; the slowest is {} at {}", host_name(), far.address.text());
  EXPECT_TRUE(std::ranges::any_of(
      text, [&](const std::string& line) { return line.find(summary) != std::string::npos; }));
}

TEST_F(Shares, APauseOutlastsARestartAndLosesNothing) {
  Daemon fetcher = start_slow_fetch(1, "copy");
  const std::string cells = fetcher.event("map", {"status", "copy"}).text("cells");
  EXPECT_TRUE(cells.size() == 4 && cells != "0000" && cells != "ffff") << cells;
  fetcher.event("paused", {"pause", "copy"});
  const double held = fetcher.status("copy").number("bytes");
  EXPECT_TRUE(eventually([&] { return origin.status(link).number("peers") == 0; }));

  fetcher.process.reset();  // By SIGKILL.
  fetcher = start_daemon(1);
  EXPECT_EQ(fetcher.status("copy").text("state"), "paused");
  EXPECT_EQ(fetcher.status("copy").number("bytes"), held);
  fetcher.event("resumed", {"resume", "copy"});
  ASSERT_TRUE(fetcher.comes_to("copy", "seeding"));
  EXPECT_GT(fetcher.status("copy").number("bytes_found"), 0);
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Shares, PausingAndResumingInQuickSuccessionMeetsNoLock) {
  const Daemon fetcher = start_daemon(1, {"--down-limit", "10M"});
  fetcher.event("added", {"add", link, "-o", folder / "copy"});
  for (int round = 0; round < 15; ++round) {
    fetcher.event("paused", {"pause", "1"});
    fetcher.event("resumed", {"resume", "1"});
  }
  fetcher.event("complete", {"add", link, "--wait"});
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Shares, BothEndsGoOnAfterARestart) {
  Daemon fetcher = start_slow_fetch(1, "copy");
  for (Daemon* daemon : {&fetcher, &origin}) {
    daemon->process->signal(SIGTERM);
    EXPECT_EQ(finish(*daemon->process).status, 0);
  }
  fetcher = start_daemon(1);
  origin = start_daemon(0, {"--listen", origin.address.text()});
  EXPECT_GT(fetcher.event("complete", {"add", link, "--wait"}).number("bytes_found"), 0);
  EXPECT_EQ(origin.event("link", {"link", "source"}).text("link"), link);
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Shares, AFinishedCopyIsDoubtedIfItChangesOrVanishesBetweenRuns) {
  Daemon fetcher = start_daemon(1);
  fetcher.event("complete", {"add", link, "-o", folder / "copy", "--wait"});
  const auto restart_after = [&](const std::function<void()>& change) {
    fetcher.event("resumed", {"resume", "copy"});  // Behind whatever is still being recorded.
    fetcher.process.reset();
    change();
    fetcher = start_daemon(1);
  };
  restart_after([] {});
  EXPECT_TRUE(fetcher.comes_to("copy", "seeding"));

  restart_after([&] { write_file("copy", Bytes(content.size(), 1)); });
  ASSERT_TRUE(fetcher.comes_to("copy", "failed"));
  EXPECT_NE(fetcher.status("copy").text("problem").find("is not this share"), std::string::npos);

  fetcher.process.reset();
  fs::remove(folder / "copy");
  fetcher = start_daemon(1);
  ASSERT_TRUE(fetcher.comes_to("copy", "failed"));
  EXPECT_NE(fetcher.status("copy").text("problem").find("is gone"), std::string::npos);
  fetcher.event("complete", {"add", link, "--wait"});
  EXPECT_TRUE(holds("copy", content));

  fs::remove(folder / "copy");  // Under the running daemon.
  fetcher.event("complete", {"add", link, "--wait"});
  EXPECT_TRUE(holds("copy", content));
}

TEST_F(Shares, AFolderKeepsItsLinkThroughAnEmptyMountPointAndNamesThatAreAdded) {
  fs::create_directory(folder / "tree");
  write_file("tree/leaf", Bytes{2});
  const std::string tree_link = origin.seed(folder / "tree");
  const Daemon fetcher = start_daemon(1);
  fetcher.event("complete", {"add", tree_link, "-o", folder / "mirror", "--wait"});

  origin.event("paused", {"pause", "tree"});
  fs::rename(folder / "tree", folder / "unmounted");
  fs::create_directory(folder / "tree");
  expect_error(origin.ask({"add", tree_link, "--wait"}), 1, "has changed (leaf is missing)");
  fs::rename(folder / "unmounted", folder / "tree");
  for (const char* name : {"tree/notes", "mirror/notes"}) write_file(name, Bytes{3});
  for (const Daemon* daemon : {&std::as_const(origin), &fetcher})
    daemon->event("complete", {"add", tree_link, "--wait"});
  EXPECT_EQ(origin.event("link", {"link", "tree"}).text("link"), tree_link);
  ASSERT_EQ(fetch(tree_link, "late", {}, 2).status, 0);
  EXPECT_TRUE(holds("late/leaf", {2}) && !is_present(folder / "late/notes"));
  EXPECT_NE(origin.seed(folder / "tree"), tree_link);
}

TEST_F(Shares, ASeedThatRestartsHearsFromItsReceiversAgain) {
  const Daemon fetcher = start_daemon(1);
  fetcher.event("complete", {"add", link, "-o", folder / "copy", "--wait"});
  origin.process.reset();
  origin = start_daemon(0, {"--listen", origin.address.text()});
  EXPECT_TRUE(eventually([&] { return origin.status(link).number("receivers_whole") == 1; }));
}

TEST_F(Shares, AddingAgainChangesNothingUnlessTheSourceHas) {
  EXPECT_EQ(origin.seed(folder / "./source"), link);
  EXPECT_EQ(origin.event("complete", {"add", link, "--wait"}).text("path"), fs::canonical(folder / "source"));
  write_file("source", Bytes(1000, 2));
  const std::string newer = origin.seed(folder / "source");
  EXPECT_NE(newer, link);
  EXPECT_EQ(origin.ask({"list"}).events("status").size(), 1U);
  ASSERT_EQ(fetch(newer, "copy").status, 0);
  EXPECT_TRUE(holds("copy", Bytes(1000, 2)));
}

TEST_F(Shares, RemovingKeepsContentAndDownloads) {
  const Daemon fetcher = start_slow_fetch(1, "copy");
  const Path partial = storage::PartFolder::path_for(folder / "copy");
  EXPECT_EQ(Path(fetcher.event("removed", {"remove", link}).text("kept")).filename(), partial.filename());
  EXPECT_GT(fetch(link, "copy").events("complete").at(0).number("bytes_found"), 0);

  origin.event("removed", {"remove", folder / "source"});
  EXPECT_TRUE(holds("source", content));
  EXPECT_TRUE(origin.ask({"list"}).out.empty());
  expect_error(fetch(link, "late", {"--timeout", "1"}), 1, "does not serve this link");
}

TEST_F(Shares, DeletingTakesOnlyWhatIsTheShares) {
  const Daemon fetcher = start_slow_fetch(1, "copy");
  EXPECT_EQ(fetcher.event("removed", {"remove", "copy", "--delete"}).text("kept"), "");
  EXPECT_FALSE(is_present(storage::PartFolder::path_for(folder / "copy")));

  write_file("precious", Bytes{1});
  expect_error(fetcher.ask({"add", link, "-o", folder / "precious", "--wait"}), 1, "is not this share");
  fetcher.event("removed", {"remove", "precious", "--delete"});
  EXPECT_TRUE(holds("precious", {1}));

  fetcher.event("complete",
                {"add", origin.seed(write_file("small", Bytes{4})), "-o", folder / "replaced", "--wait"});
  fetcher.event("paused", {"pause", "replaced"});
  write_file("replaced", Bytes{5, 5});
  EXPECT_NE(fetcher.event("removed", {"remove", "replaced", "--delete"}).text("kept"), "");
  EXPECT_TRUE(holds("replaced", {5, 5}));

  fs::create_directory(folder / "tree");
  write_file("tree/leaf", Bytes{2});
  fetcher.event("complete", {"add", origin.seed(folder / "tree"), "-o", folder / "mirror", "--wait"});
  write_file("mirror/mine", Bytes{3});
  fetcher.event("removed", {"remove", "mirror", "--delete"});
  EXPECT_TRUE(holds("mirror/mine", {3}) && !is_present(folder / "mirror/leaf"));

  fs::create_symlink("tree/leaf", folder / "alias");
  std::ignore = origin.seed(folder / "alias");
  expect_error(origin.ask({"remove", "tree", "--delete"}), 1, "files in common");
  EXPECT_EQ(origin.event("removed", {"remove", "alias", "--delete"}).text("kept"),
            fs::canonical(folder / "tree/leaf"));
  origin.event("removed", {"remove", "source", "--delete"});
  EXPECT_TRUE(holds("tree/leaf", {2}) && !is_present(folder / "source"));
}

TEST_F(Shares, ABanOutlastsARestartUntilItIsLifted) {
  // It must not be able to put another host's address into the record.
  lab::Child liar(peer_command("freshet-lab", 2, {"pollute", link, "--advertise", "127.0.0.2"}));
  const JsonLine polluting = await_event(liar, "polluting");
  manifest::Link via_liar = manifest::parse_link(link);
  via_liar.hints = {HostPort::parse(polluting.text("address")).value()};
  origin.event("paused", {"pause", link});

  Daemon fetcher = start_daemon(1);
  fetcher.event("added", {"add", manifest::format_link(via_liar), "-o", folder / "copy"});
  EXPECT_EQ(await_event(*fetcher.process, "peer_banned").text("peer"), polluting.text("node"));
  fetcher.event("resumed", {"resume", "copy"});  // Behind the record of the ban.
  fetcher.process.reset();
  fetcher = start_daemon(1);
  const JsonLine ban = fetcher.event("ban", {"peers"});
  EXPECT_EQ(ban.text("reason"), "sent a polluted packet");
  EXPECT_EQ(ban.text("address"), polluting.text("address"));

  expect_error(fetcher.ask({"unban", "copy", "nobody"}), 1, "no node");
  fetcher.event("unbanned", {"unban", "copy", polluting.text("node").substr(0, 12)});
  EXPECT_EQ(await_event(*fetcher.process, "peer_banned").text("peer"), polluting.text("node"));
}

TEST_F(Shares, PeersThatAreBothWholeHangUpExceptOnTheSeed) {
  const Daemon one = start_daemon(1);
  const Daemon other = start_daemon(2, {"--peer", one.address.text(), "-v"});
  one.event("complete", {"add", link, "-o", folder / "one", "--wait"});
  other.event("complete", {"add", link, "-o", folder / "other", "--wait"});
  const auto partings = [&] {
    const std::string log = other.process->standard_error();
    const std::string line = one.id.substr(0, 12) + " left";
    return log.find(line) == std::string::npos ? 0 : log.find(line) == log.rfind(line) ? 1 : 2;
  };
  EXPECT_TRUE(eventually([&] { return partings() == 2 && other.status("1").number("peers") == 1; }));
  EXPECT_EQ(other.event("peer", {"peers"}).text("peer"), origin.id);
  EXPECT_EQ(origin.status(link).number("peers"), 2);
}

TEST_F(Shares, AWaitSaysWhatWasTriedAndTheDaemonKeepsTrying) {
  origin.event("paused", {"pause", link});
  const Daemon fetcher = start_daemon(1);
  const Outcome outcome = fetcher.ask({"add", link, "-o", folder / "copy", "--wait", "--timeout", "4.5"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.events("error").at(0).text("message").find(origin.address.text() + " (it does not serve"),
            std::string::npos);
  origin.event("resumed", {"resume", link});
  EXPECT_TRUE(fetcher.comes_to("copy", "seeding"));
}

TEST_F(Shares, AWrongRequestNamesItsCauseAndAddsNothing) {
  const Daemon fetcher = start_daemon(1);
  expect_error(fetcher.ask({"add", folder / "absent"}), 1, "No such file");
  expect_error(fetcher.ask({"add", link, "-o", folder / "absent/copy"}), 1, "No such file");
  expect_error(fetcher.ask({"add", link.substr(0, 40)}), 1, "damaged");
  expect_error(fetcher.ask({"add", link, "--block-words", "9"}), 1, "--block-words");
  expect_error(fetcher.ask({"add", folder / "source", "-o", folder / "copy"}), 1, "are for a link");
  expect_error(fetcher.ask({"pause", link}), 1, "no share with that link");
  expect_error(fetcher.ask({"status", "7"}), 1, "no share 7");
  expect_error(fetcher.ask({"remove", ""}), 1, "no share");
  EXPECT_TRUE(fetcher.ask({"list"}).out.empty());

  expect_error(origin.ask({"add", link, "-o", folder / "copy"}), 1, "is share 1 already");
  expect_error(origin.ask({"add", fetcher.seed(write_file("1", {})), "-o", folder / "source"}), 1,
               "is share 1 already");
  std::ignore = origin.seed(folder / "1");
  expect_error(origin.ask({"remove", "1"}), 1, "could be share 1 (source) or share 2 (1)");
}

TEST_F(Shares, NamesStayTextAndOnlyTheLinkHoldsTheSecret) {
  std::ignore = origin.seed(write_file("a\x1b[2J\n\xff", Bytes{1}));
  EXPECT_EQ(origin.status("2").text("name_hex"), "611b5b324a0aff");
  std::string shown = origin.process->standard_error();
  for (const Arguments& command :
       {Arguments{"list"}, {"status"}, {"peers"}, {"daemon", "status", "--json"}, {"pause", "2"}}) {
    const Outcome outcome = origin.ask_for_text(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    for (const std::string& line : outcome.out) shown += line;
  }
  EXPECT_NE(shown.find("a\\x1b[2J\\x0a\\xff"), std::string::npos);
  for (const std::string& unfit :
       {std::string("\x1b"), std::string("freshet:"), to_hex(manifest::parse_link(link).ticket.secret)})
    EXPECT_EQ(shown.find(unfit), std::string::npos);
}

}  // namespace
}  // namespace freshet::test
