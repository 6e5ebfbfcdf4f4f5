// What a fleet does around a fetch: waiting for receivers, hooks, a new secret, and clearing up.
#include <csignal>

#include "core/util/random.hpp"
#include "tests/cli/daemons.hpp"

namespace freshet::test {
namespace {

class Rollout : public Daemons {
 protected:
  [[nodiscard]] std::string text_in(const std::string& name) const {
    return std::string(text_of(read_file_if_present(folder / name).value_or(Bytes{})));
  }

  // Appends a line to the file `runs`, and then goes on with `rest`.
  [[nodiscard]] std::string counting_hook(const std::string& rest = "true") const {
    return fmt::format("cd '{}' && echo ran >> runs && {}", folder.path().native(), rest);
  }

  static bool hook_comes_to(const Daemon& daemon, const std::string& state) {
    return eventually([&] { return daemon.status("copy").text("on_complete") == state; });
  }

  // Returns once it has made a checkpoint.
  std::unique_ptr<lab::Child> start_slow_fetch(const std::string& name) {
    auto child = start_fetch(link, name, {"--down-limit", "50kB/s"});
    EXPECT_TRUE(eventually([&] { return partials().contains(name); }));
    return child;
  }

  std::map<std::string, std::string> partials(const Arguments& flags = {}) {
    Arguments arguments{"partials", "--json", "--state-dir", state_of(1)};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    const Outcome outcome = run("freshet", arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    std::map<std::string, std::string> states;
    for (const JsonLine& partial : outcome.events("partial"))
      states[Path(partial.text("path")).filename()] = partial.text("state");
    return states;
  }

  const Bytes content = Rng(1).bytes(4'000'000);
  Daemon origin = start_daemon(0);
  const std::string link = origin.seed(write_file("source", content));
};

TEST_F(Rollout, TheGateOpensOnlyWhenEnoughReceiversAreWhole) {
  const Daemon quick = start_daemon(1);
  quick.event("added", {"add", link, "-o", folder / "copy"});
  EXPECT_EQ(origin.event("status", {"status", "source", "--wait-for", "1"}).number("receivers_whole"), 1);
  EXPECT_TRUE(holds("copy", content));

  const Daemon slow = start_daemon(2, {"--down-limit", "10kB/s"});
  slow.event("added", {"add", link, "-o", folder / "late"});
  ASSERT_TRUE(eventually([&] { return origin.status("source").number("receivers") == 2; }));
  const Outcome refused = origin.ask_for_text({"status", "source", "--wait-for", "3", "--timeout", "0.2"});
  expect_error(refused, 1,
               fmt::format("only 1 of 3 receivers hold share 1: {} at {}", host_name(), slow.address.text()));
  EXPECT_NE(refused.err.find("1 never joined"), std::string::npos);
}

TEST_F(Rollout, TheGateDoesNotCountReceiversOfEarlierContent) {
  ASSERT_EQ(fetch(link, "copy").status, 0);
  origin.event("status", {"status", "source", "--wait-for", "1"});
  write_file("source", Bytes{1});
  std::ignore = origin.seed(folder / "source");
  expect_error(origin.ask_for_text({"status", "source", "--wait-for", "1", "--timeout", "0.1"}), 1,
               "only 0 of 1");
}

TEST_F(Rollout, TheGateRefusesWhatItCouldWaitForInVain) {
  const Daemon fetcher = start_daemon(1);
  fetcher.event("added", {"add", link, "-o", folder / "copy"});
  expect_error(fetcher.ask_for_text({"status", "copy", "--wait-for", "1"}), 1, "is a copy");
  expect_error(origin.ask_for_text({"status", "--wait-for", "1"}), 1, "needs a share");
  EXPECT_EQ(origin.ask_for_text({"status", "source", "--timeout", "5"}).status, 2);
  EXPECT_EQ(origin.ask_for_text({"status", "source", "--wait-for", "-1"}).status, 2);
  origin.event("paused", {"pause", "source"});
  expect_error(origin.ask_for_text({"status", "source", "--wait-for", "1"}), 1, "paused");
}

TEST_F(Rollout, AFetchsHookGetsTheWholeCopyAndItsNameAsText) {
  const std::string name = "$(touch injected); 'x";
  const Outcome outcome = fetch(
      link, name,
      {"--on-complete", counting_hook(R"(cp "$FRESHET_PATH" seen && echo noise && ls /proc/self/fd > open &&
                 printf '%s\n' "$FRESHET_NAME" "$FRESHET_BYTES" "$FRESHET_CONTENT_ID" > facts)")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(holds("seen", content));
  EXPECT_EQ(text_in("facts"), fmt::format("{}\n4000000\n{}\n", name, origin.status("source").text("id")));
  EXPECT_EQ(text_in("open"), "0\n1\n2\n3\n");  // The last is the listing's own.
  EXPECT_FALSE(is_present(folder / "injected"));
  EXPECT_EQ(std::ranges::count(outcome.out, "noise"), 0);
}

TEST_F(Rollout, AFetchFailsWithItsHookAndRunsItAgainNextTime) {
  for (const Arguments& flags : {Arguments{}, Arguments{"--keep-seeding"}}) {
    Arguments all{"--on-complete", counting_hook("exit 3")};
    all.insert(all.end(), flags.begin(), flags.end());
    const Outcome outcome = fetch(link, "copy", all);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_NE(outcome.err.find("--on-complete command exited with status 3"), std::string::npos)
        << outcome.err;
  }
  EXPECT_TRUE(holds("copy", content));
  EXPECT_EQ(text_in("runs"), "ran\nran\n");
}

TEST_F(Rollout, AStoppedFetchEndsAHookThatIgnoresIt) {
  const auto child =
      start_fetch(link, "copy", {"--on-complete", "trap '' TERM; " + counting_hook("sleep 600")});
  ASSERT_TRUE(eventually([&] { return !text_in("runs").empty(); }));
  child->signal(SIGTERM);
  EXPECT_EQ(finish(*child).status, 1);
}

TEST_F(Rollout, ADaemonsHookRunsOnceForEachCopyThatItMakes) {
  Daemon fetcher = start_daemon(1);
  const Arguments add{"add", link, "-o", folder / "copy", "--wait", "--on-complete", counting_hook()};
  EXPECT_EQ(fetcher.event("complete", add).text("on_complete"), "done");
  fetcher.event("complete", add);
  fetcher.process->signal(SIGTERM);
  ASSERT_EQ(finish(*fetcher.process).status, 0);
  fetcher = start_daemon(1);
  fetcher.event("complete", add);
  EXPECT_EQ(text_in("runs"), "ran\n");

  std::filesystem::remove(folder / "copy");
  fetcher.event("complete", add);
  EXPECT_EQ(text_in("runs"), "ran\nran\n");
  EXPECT_EQ(fetcher.event("added", {"add", link, "--on-complete", ""}).text("on_complete"), "none");
}

TEST_F(Rollout, AHookThatWasCutShortRunsAgainAndHoldsUpNoUpload) {
  for (const int signal : {SIGKILL, SIGTERM}) {
    for (const char* name : {"runs", "go"}) std::filesystem::remove(folder / name);
    Daemon fetcher = start_daemon(1);
    const std::string wait =
        fmt::format("for i in $(seq 1200); do [ -e go -o ! -e runs ] && break; sleep 0.1; done # {}", signal);
    fetcher.event("added", {"add", link, "-o", folder / "copy", "--on-complete", counting_hook(wait)});
    ASSERT_TRUE(eventually([&] { return text_in("runs") == "ran\n"; }));
    EXPECT_EQ(fetch(link, fmt::format("other-{}", signal), {}, 2).status, 0);
    EXPECT_EQ(fetcher.status("copy").text("on_complete"), "running");
    fetcher.process->signal(signal);
    ASSERT_TRUE(eventually([&] { return fetcher.process->exit_status().has_value(); }));
    write_file("go", Bytes{});
    fetcher = start_daemon(1);
    EXPECT_TRUE(hook_comes_to(fetcher, "done"));
    EXPECT_EQ(text_in("runs"), "ran\nran\n");
  }
}

TEST_F(Rollout, AFailedHookShowsInStatusUntilAResumeMendsIt) {
  const Daemon fetcher = start_daemon(1);
  const Outcome added = fetcher.ask_for_text(
      {"add", link, "-o", folder / "copy", "--wait", "--on-complete", counting_hook("test -e mended")});
  expect_error(added, 1, "is whole, but its --on-complete command exited with status 1");
  const JsonLine status = fetcher.status("copy");
  EXPECT_EQ(status.text("state"), "seeding");
  EXPECT_EQ(status.text("on_complete"), "failed");
  EXPECT_NE(status.text("problem").find("exited with status 1"), std::string::npos);
  write_file("mended", Bytes{});
  fetcher.event("resumed", {"resume", "copy"});
  EXPECT_TRUE(hook_comes_to(fetcher, "done"));
  EXPECT_EQ(fetcher.status("copy").text("problem"), "");
}

TEST_F(Rollout, ANewSecretShutsOutTheOldLinkForGoodWithoutHashing) {
  const auto midway = start_fetch(link, "midway", {"--down-limit", "10kB/s"});
  while (await_event(*midway, "progress").number("peers") == 0) continue;
  const double hashed = origin.event("node", {"status"}).number("hash_cpu");
  const std::string fresh = origin.event("link", {"link", link, "--new-secret"}).text("link");
  const manifest::Ticket before = manifest::parse_link(link).ticket;
  EXPECT_EQ(manifest::parse_link(fresh).ticket.content_id, before.content_id);
  EXPECT_NE(manifest::parse_link(fresh).ticket.secret, before.secret);
  while (await_event(*midway, "progress").number("peers") > 0) continue;
  EXPECT_EQ(fetch(link, "old", {"--timeout", "1"}, 2).status, 1);
  ASSERT_EQ(fetch(fresh, "new", {}, 2).status, 0);
  EXPECT_TRUE(holds("new", content));
  EXPECT_EQ(origin.event("node", {"status"}).number("hash_cpu"), hashed);

  origin.process.reset();
  origin = start_daemon(0, {"--listen", origin.address.text()});
  EXPECT_EQ(origin.event("link", {"link", "source"}).text("link"), fresh);
  origin.event("removed", {"remove", "source"});
  EXPECT_EQ(origin.seed(folder / "source"), fresh);
}

TEST_F(Rollout, ANewSecretLeavesAShareAtRestPausedAndIsRefusedForACopy) {
  const Daemon fetcher = start_daemon(1);
  fetcher.event("added", {"add", link, "-o", folder / "copy"});
  expect_error(fetcher.ask_for_text({"link", "copy", "--new-secret"}), 1, "is a copy");
  origin.event("paused", {"pause", "source"});
  EXPECT_NE(origin.event("link", {"link", "source", "--new-secret"}).text("link"), link);
  EXPECT_EQ(origin.status("source").text("state"), "paused");
}

TEST_F(Rollout, OnlyAbandonedDownloadsAreDeleted) {
  using States = std::map<std::string, std::string>;
  EXPECT_EQ(partials(), States{});
  const Daemon fetcher = start_daemon(1, {"--down-limit", "100kB/s"});
  fetcher.event("added", {"add", link, "-o", folder / "paused"});
  ASSERT_TRUE(eventually([&] { return fetcher.status("paused").number("bytes") > 0; }));
  fetcher.event("paused", {"pause", "paused"});
  start_slow_fetch("killed").reset();
  const auto running = start_slow_fetch("running");

  States expected{{"killed", "abandoned"}, {"paused", "daemon"}, {"running", "running"}};
  EXPECT_EQ(partials(), expected);
  EXPECT_EQ(partials({"--delete", "--idle", "1h"}), expected);
  expected["killed"] = "deleted";
  EXPECT_EQ(partials({"--delete"}), expected);
  expected.erase("killed");
  EXPECT_EQ(partials(), expected);
  const auto is_part = [](const Path& path) { return path.extension() == ".part"; };
  EXPECT_EQ(std::ranges::count_if(std::filesystem::directory_iterator(folder.path()), is_part), 2);
}

}  // namespace
}  // namespace freshet::test
