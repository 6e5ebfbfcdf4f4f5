// Signals, time spent stopped, output that is not read or cannot be written, and exit statuses.
#include <csignal>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "core/util/random.hpp"
#include "daemon/storage/state/sqlite.hpp"
#include "tests/cli/shell.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

// A named pipe that is full until it is read.
class FullPipe {
 public:
  explicit FullPipe(const std::string& path) : pipe_(make(path), O_RDWR | O_NONBLOCK) {
    while (write(pipe_.descriptor(), "\n", 1) == 1) {
    }
  }

  [[nodiscard]] std::string path() const { return pipe_.path(); }

  bool comes_to_hold(std::string_view wanted) {
    return eventually([&] {
      std::string piece(1 << 16, '\0');
      piece.resize(std::max<ssize_t>(read(pipe_.descriptor(), piece.data(), piece.size()), 0));
      text_ += piece;
      return has_text(text_, wanted);
    });
  }

 private:
  static std::string make(const std::string& path) {
    EXPECT_EQ(mkfifo(path.c_str(), 0600), 0);
    return path;
  }

  File pipe_;
  std::string text_;
};

class ProcessLife : public Daemons {
 protected:
  std::string make_pipe(const std::string& name) {
    std::filesystem::create_directories(folder_of(folder / name));
    EXPECT_EQ(mkfifo((folder / name).c_str(), 0600), 0);
    return folder / name;
  }

  // Returns once the pipe has a reader, which then waits for as long as the result is kept.
  static File await_reader(const std::string& pipe) {
    int descriptor = -1;
    EXPECT_TRUE(eventually(
        [&] { return (descriptor = open(pipe.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0; }));
    return {descriptor, pipe};
  }

  // Longer than its timeout. It must then still be running when it next reports.
  static void stop_for_a_while(const std::vector<lab::Child*>& children) {
    for (lab::Child* child : children) child->signal(SIGSTOP);
    std::this_thread::sleep_for(6s);
    std::ignore = children.front()->take_lines();
    for (lab::Child* child : children) child->signal(SIGCONT);
    for (int events = 0; events < 2; ++events) await_event(*children.front(), "progress");
  }

  const Bytes content = Rng(1).bytes(300'000);
  const std::string source = write_file("source", content);
  const std::string product = lab::sibling_program("freshet");
  const std::string laboratory = lab::sibling_program("freshet-lab");
};

class ProcessOne : public ProcessLife {
 protected:
  void SetUp() override {
    if (!can_unshare()) GTEST_SKIP() << "it needs namespaces";
  }

  static Arguments in_container(const Arguments& command) {
    return unshared({"--pid", "--fork", "--kill-child", "--mount-proc"}, command);
  }

  // Process 1, once it has become the program and has a handler.
  static pid_t await_program(const lab::Child& container) {
    pid_t pid = 0;
    const auto is_ready = [&] {
      const std::string children = children_of(container.pid());
      const std::string status = children.empty() ? "" : process_file(pid = std::stoi(children), "status");
      return status.starts_with("Name:\tfreshet") &&
             (std::stoull(status.substr(status.find("SigCgt:") + 7), nullptr, 16) >> (SIGTERM - 1) & 1) != 0;
    };
    if (!eventually(is_ready)) throw Error("process 1 has no handler: " + container.standard_error());
    return pid;
  }

  static void expect_ends_by(int number, lab::Child& container) {
    kill(await_program(container), number);
    EXPECT_EQ(finish(container).status, 128 + number) << container.standard_error();
  }
};

TEST_F(ProcessOne, EndsWhileItWaitsForItsIdentityOrItsInput) {
  const std::string pipe = make_pipe("stuck/identity.pem");
  const Arguments local{"--state-dir", folder / "stuck", "--listen", "127.0.0.1:0", "--no-discovery"};
  for (const Arguments& command :
       {joined({product, "seed", source}, local), joined({product, "daemon"}, local),
        Arguments{laboratory, "hash", pipe},
        Arguments{laboratory, "compress", "--codec", "rle", "--backend", "cpu", pipe, folder / "out"},
        redirected("<" + pipe, joined({product, "fetch", "-"}, local))}) {
    for (const int number : {SIGINT, SIGTERM}) {
      lab::Child container(in_container(command));
      const File writer = await_reader(pipe);
      expect_ends_by(number, container);
    }
  }
}

TEST_F(ProcessOne, EndsWhileItHashesOrSimulates) {
  const std::string large = write_file("large", Rng(2).bytes(20'000'000));
  for (const Arguments& command :
       {peer_command("freshet", 0, {"seed", large, "--group", "modp2048", "--generators", "public"}),
        Arguments{laboratory, "simulate", "--peers", "1000"}}) {
    lab::Child container(in_container(command));
    expect_ends_by(SIGTERM, container);
  }
}

TEST_F(ProcessOne, EndsWhileItWaitsForTheDaemon) {
  const std::string link = start_seed(source).link;
  const Daemon daemon = start_daemon(1);
  lab::Child container(in_container({product, "add", link, "-o", folder / "copy", "--wait", "--timeout", "0",
                                     "--state-dir", daemon.state, "--json"}));
  await_event(container, "progress");
  expect_ends_by(SIGINT, container);
}

TEST_F(ProcessOne, StopsWithoutWaitingForANameServer) {
  const std::string hosts = make_pipe("hosts");
  const std::string link = start_seed(source).link;
  lab::Child fetcher(
      unshared({"--net", "--mount"}, in_shell(fmt::format("mount --bind {} /etc/hosts; exec \"$@\"", hosts),
                                              peer_command("freshet", 1,
                                                           {"fetch", link, "-o", folder / "copy", "--listen",
                                                            "0.0.0.0:0", "--peer", "slow.invalid:1"}))));
  await_event(fetcher, "waiting");
  fetcher.signal(SIGTERM);
  const Outcome outcome = finish(fetcher);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has_text(outcome.err, "no answer from the name server")) << outcome.err;
}

TEST_F(ProcessLife, VerifyEndsAtASignalAfterItHasAskedAPeer) {
  const Seed seed = start_seed(source, {"-v"});
  const std::string state = state_of(1);
  const storage::Database holder(state + "/state.db");
  holder.run_script("BEGIN IMMEDIATE");
  lab::Child verifier(peer_command("freshet", 1, {"verify", seed.link, source}));
  const auto is_saving = [&] {
    std::error_code gone;
    return std::ranges::any_of(
        std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", verifier.pid())),
        [&](const auto& open) { return read_symlink(open, gone).filename() == "state.db"; });
  };
  ASSERT_TRUE(eventually([&] { return has_text(seed.process->standard_error(), "joined") && is_saving(); }));
  verifier.signal(SIGINT);
  EXPECT_EQ(finish(verifier).status, 128 + SIGINT);
}

TEST_F(ProcessLife, ALaterSignalEndsAStopThatHangs) {
  const std::string link = start_seed(source).link;
  const std::string pipe = make_pipe("stuck/identity.pem");
  lab::Child polluter({laboratory, "pollute", link, "--state-dir", folder / "stuck", "--listen",
                       "127.0.0.1:0", "--no-discovery"},
                      {"TMPDIR=" + folder.path().native()});
  const File writer = await_reader(pipe);
  polluter.signal(SIGTERM);
  EXPECT_FALSE(polluter.wait(1s));
  polluter.signal(SIGTERM);
  EXPECT_EQ(finish(polluter).status, 128 + SIGTERM);
}

TEST_F(ProcessLife, TimeSpentStoppedIsNoTimeoutForAFetch) {
  const Seed seed = start_seed(source);
  seed.process->signal(SIGSTOP);
  const auto fetcher = start_fetch(seed.link, "copy", {"--timeout", "5"});
  await_event(*fetcher, "progress");
  stop_for_a_while({fetcher.get()});
  seed.process->signal(SIGCONT);
  EXPECT_EQ(finish(*fetcher).status, 0) << fetcher->standard_error();
}

TEST_F(ProcessLife, NorForAWaitWhoseDaemonWasStoppedToo) {
  const Seed seed = start_seed(source);
  const Daemon daemon = start_daemon(1);
  seed.process->signal(SIGSTOP);
  lab::Child waiter({product, "add", seed.link, "-o", folder / "copy", "--wait", "--timeout", "5",
                     "--state-dir", daemon.state, "--json"});
  await_event(waiter, "progress");
  stop_for_a_while({&waiter, daemon.process.get()});
  seed.process->signal(SIGCONT);
  EXPECT_EQ(finish(waiter).status, 0) << waiter.standard_error();
}

TEST_F(ProcessLife, AFetchFinishesWhileNobodyReadsAndKeepsItsLastEvent) {
  const Seed seed = start_seed(source);
  FullPipe out(folder / "out");
  const FullPipe err(folder / "err");
  lab::Child fetcher(
      redirected(fmt::format(">{} 2>{}", out.path(), err.path()),
                 peer_command("freshet", 1, {"fetch", seed.link, "-o", folder / "copy", "-vv"})));
  ASSERT_TRUE(eventually([&] { return holds("copy", content); }));
  EXPECT_FALSE(fetcher.wait(4s)) << "it gave up on its reader";
  EXPECT_TRUE(out.comes_to_hold(R"({"event":"complete")"));
  EXPECT_EQ(finish(fetcher).status, 0);
}

TEST_F(ProcessLife, ADaemonServesAndStopsWhileNobodyReads) {
  const FullPipe both(folder / "both");
  const Daemon daemon{std::make_unique<lab::Child>(redirected(fmt::format(">{} 2>&1", both.path()),
                                                              peer_command("freshet", 0, {"daemon", "-vv"}))),
                      state_of(0)};
  ASSERT_TRUE(eventually([&] { return daemon.ask({"list"}).status == 0; }));
  EXPECT_EQ(fetch(daemon.seed(source), "copy").status, 0);
  EXPECT_TRUE(holds("copy", content));
  daemon.process->signal(SIGTERM);
  EXPECT_EQ(finish(*daemon.process).status, 0);
}

TEST_F(ProcessLife, ASeedWhoseLinkWasNeverReadStopsAndFails) {
  const FullPipe out(folder / "out");
  lab::Child seed(redirected(">" + out.path(), peer_command("freshet", 0, {"seed", source, "-v"})));
  ASSERT_TRUE(eventually([&] { return has_text(seed.standard_error(), "listens on"); }));
  EXPECT_FALSE(seed.wait(2s));
  seed.signal(SIGTERM);
  const Outcome outcome = finish(seed);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has_text(outcome.err, "it is not being read")) << outcome.err;
}

TEST_F(ProcessLife, AResultThatCannotBeWrittenIsAnError) {
  const Daemon daemon = start_daemon(0);
  const std::string link = daemon.seed(source);
  const std::vector<Arguments> commands{peer_command("freshet", 1, {"seed", source}),
                                        peer_command("freshet", 1, {"fetch", link, "-o", folder / "copy"}),
                                        peer_command("freshet", 1, {"verify", link, source}),
                                        peer_command("freshet", 1, {"inspect", link}),
                                        {product, "add", source, "--state-dir", daemon.state},
                                        {product, "link", "1", "--state-dir", daemon.state},
                                        {product, "list", "--state-dir", daemon.state},
                                        {product, "id", "--state-dir", daemon.state},
                                        {product, "--version"},
                                        {laboratory, "hash", source}};
  for (const Arguments& command : commands) {
    SCOPED_TRACE(command[1]);
    expect_error(run_command(redirected(">/dev/full", command)), 1, "standard output: No space left");
    expect_error(run_command(redirected(">&-", command)), 1, "standard output: Bad file descriptor");
  }
}

TEST_F(ProcessLife, ABadSettingExitsWithTheStatusThatTheServiceDoesNotRestartOn) {
  const Arguments daemon = peer_command("freshet", 0, {"daemon"});
  for (const char* text : {"memory = 512M", "memroy = '512M'", "memory = 'lots'"})
    expect_error(run_command(joined(daemon, {"--config", write_file("bad.toml", bytes_of(text))})), 2,
                 "bad.toml:1");
  expect_error(run_command(joined(daemon, {"--config", folder / "absent.toml"})), 2, "absent.toml");
  expect_error(run_command(daemon, {"FRESHET_MEMORY=lots"}), 2, "FRESHET_MEMORY");
  EXPECT_TRUE(has_text(text_of(read_file_if_present(FRESHET_CONFIG_DIR "/freshet.service").value()),
                       "\nRestartPreventExitStatus=2\n"));
}

}  // namespace
}  // namespace freshet::test
