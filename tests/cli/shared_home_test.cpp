// Machines with one home folder, and a state folder on a disk without locks.
#include <csignal>

#include "tests/cli/shell.hpp"

namespace freshet::test {
namespace {

class SharedHome : public Daemons {
 protected:
  void SetUp() override {
    if (!can_unshare() || !is_present("/etc/machine-id"))
      GTEST_SKIP() << "it needs namespaces and /etc/machine-id";
  }

  // With that host name, a machine ID of its own, no --state-dir, and no system daemon in reach.
  Arguments on(const std::string& machine, const Arguments& arguments) {
    const std::string script = fmt::format(
        "mount -t tmpfs none /var/lib; mount --bind {} /etc/machine-id; hostname {}; export "
        "XDG_STATE_HOME={}; exec \"$@\"",
        write_file(machine, bytes_of(machine)), machine, folder.path().native());
    return unshared(
        {"--mount", "--uts"},
        in_shell(script, joined(joined({lab::sibling_program("freshet")}, arguments), {"--json"})));
  }

  Arguments daemon_on(const std::string& machine) {
    return on(machine, {"daemon", "--listen", "127.0.0.1:0", "--no-discovery", "--backend", "cpu"});
  }

  std::size_t shares_on(const std::string& machine) {
    const Outcome outcome = run_command(on(machine, {"list"}));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.events("status").size();
  }
};

TEST_F(SharedHome, OneMachineKeepsTheOldStateAndTheOtherGetsItsOwn) {
  const Daemon old = start_daemon(0);
  const std::string link = old.seed(write_file("source", Bytes(100, 1)));
  old.process->signal(SIGTERM);
  ASSERT_EQ(finish(*old.process).status, 0);
  std::filesystem::rename(old.state, folder / "freshet");
  expect_error(run_command(on("second", {"list"})), 1, "no daemon is running");  // A question claims nothing.

  lab::Child first(daemon_on("first"));
  EXPECT_EQ(await_event(first, "ready").text("node"), old.id);
  lab::Child second(daemon_on("second"));
  const std::string second_id = await_event(second, "ready").text("node");
  EXPECT_NE(second_id, old.id);
  EXPECT_EQ(run_command(on("second", {"id"})).events("id").at(0).text("id"), second_id);
  EXPECT_EQ(shares_on("first"), 1U);
  EXPECT_EQ(shares_on("second"), 0U);
  EXPECT_EQ(
      manifest::parse_link(run_command(on("first", {"link", "1"})).events("link").at(0).text("link")).ticket,
      manifest::parse_link(link).ticket);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // Their libraries must be loaded first.
using LocklessDisk = Processes;

TEST_F(LocklessDisk, EveryCommandSaysSoAndBlamesNoProcess) {
  const std::string source = write_file("source", Bytes(100, 1));
  const Seed seed = start_seed(source);
  for (const int cause : {ENOLCK, ENOSYS, EOPNOTSUPP}) {
    for (const Arguments& arguments : std::vector<Arguments>{{"daemon"},
                                                             {"seed", source},
                                                             {"fetch", seed.link, "-o", folder / "copy"},
                                                             {"verify", seed.link, source}}) {
      const Outcome outcome = run_command(peer_command("freshet", 0, arguments),
                                          {"LD_PRELOAD=" + lab::sibling_program("liblockless_disk.so"),
                                           fmt::format("LOCKLESS_DISK_ERRNO={}", cause)});
      expect_error(outcome, 1, fmt::format("has no file locks ({}", std::generic_category().message(cause)));
    }
  }
}
#endif

}  // namespace
}  // namespace freshet::test
