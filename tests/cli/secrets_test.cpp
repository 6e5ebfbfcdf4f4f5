// Links and keys stay out of the process list, errors, logs and events.
#include <csignal>
#include <sstream>

#include "tests/cli/shell.hpp"

namespace freshet::test {
namespace {

class Secrets : public Daemons {
 protected:
  // The characters of the ticket that hold nothing but the secret.
  [[nodiscard]] std::string secret() const { return seed.link.substr(8 + 53, 25); }

  Outcome with_stdin(const std::string& text, const Arguments& command) {
    return run_command(redirected("<" + write_file("input", bytes_of(text)), command));
  }

  [[nodiscard]] Outcome with_variable(const Arguments& command) const {
    return run_command(command, {"FRESHET_LINK=" + seed.link});
  }

  void expect_no_secret(const Outcome& outcome) const {
    EXPECT_FALSE(has_text(outcome.err, secret())) << outcome.err;
    for (const std::string& line : outcome.out) EXPECT_FALSE(has_text(line, secret())) << line;
  }

  const Bytes content = Bytes(1000, 7);
  const Seed seed = start_seed(write_file("source", content));
  const std::string product = lab::sibling_program("freshet");
  const std::string laboratory = lab::sibling_program("freshet-lab");
};

TEST_F(Secrets, ALinkIsBlankedInTheProcessListOfBothPrograms) {
  const std::string wrapped = std::string(seed.link).insert(20, "\n");
  for (const auto& [command, event] :
       {std::pair{peer_command("freshet", 1, {"fetch", seed.link, "-o", folder / "a", "--keep-seeding"}),
                  "complete"},
        {peer_command("freshet", 1, {"fetch", wrapped, "-o", folder / "b", "--keep-seeding"}), "complete"},
        {peer_command("freshet-lab", 2, {"pollute", seed.link}), "polluting"}}) {
    lab::Child child(command);
    await_event(child, event);
    const std::string listed = process_file(child.pid(), "cmdline");
    EXPECT_TRUE(has_text(listed, "--no-discovery"));
    EXPECT_FALSE(has_text(listed, secret())) << listed;
  }
}

TEST_F(Secrets, ALinkMayComeFromStandardInputOrTheEnvironment) {
  const std::string pasted = std::string(seed.link).insert(60, "\r\n") + "\r\n";
  const auto command = [this](const Arguments& arguments) { return peer_command("freshet", 1, arguments); };
  EXPECT_EQ(with_stdin(pasted, command({"fetch", "-", "-o", folder / "a"})).status, 0);
  EXPECT_EQ(with_variable(command({"fetch", "-o", folder / "b"})).status, 0);
  EXPECT_TRUE(holds("a", content) && holds("b", content));
  EXPECT_EQ(with_stdin(pasted, command({"verify", "-", folder / "a"})).events("verified").size(), 1U);
  EXPECT_EQ(with_variable(command({"verify", folder / "a"})).events("verified").size(), 1U);
  EXPECT_EQ(with_stdin(pasted, command({"inspect", "-"})).events("share").size(), 1U);
  EXPECT_EQ(with_variable(command({"inspect"})).events("share").size(), 1U);

  expect_error(with_variable(command({"verify", seed.link})), 2, "PATH is required");
  expect_error(with_variable(command({"inspect", ""})), 1, "not a link");
  expect_error(run_command(command({"inspect"}), {"FRESHET_LINK=freshet:abc"}), 2, "FRESHET_LINK");
  expect_error(with_stdin("", command({"inspect", "-"})), 1, "standard input is empty");
  expect_error(run_command(redirected("</dev/zero", command({"inspect", "-"}))), 1, "too long");
}

TEST_F(Secrets, TheVariableNamesAShareOnlyWhereThatIsHarmless) {
  const Daemon daemon = start_daemon(1);
  const auto command = [&](const Arguments& arguments) {
    return joined(joined({product}, arguments), {"--state-dir", daemon.state, "--json"});
  };
  ASSERT_EQ(with_variable(command({"add", "--wait", "-o", folder / "copy"})).status, 0);
  EXPECT_TRUE(holds("copy", content));
  std::ignore = daemon.seed(write_file("other", {}));
  EXPECT_EQ(with_variable(command({"status"})).events("status").size(), 2U);
  EXPECT_EQ(with_stdin(seed.link, command({"status", "-"})).events("status").size(), 1U);
  EXPECT_EQ(with_variable(command({"pause"})).events("paused").at(0).number("share"), 1);
  expect_error(with_variable(command({"remove", "--delete"})), 2, "SHARE is required");
  EXPECT_EQ(with_stdin(seed.link, command({"remove", "-"})).events("removed").at(0).number("share"), 1);
}

TEST_F(Secrets, ALinkInTheWrongPlaceIsRefusedAndNotRepeated) {
  const std::string& link = seed.link;
  const std::string ticket = link.substr(0, 8 + 88);
  const std::vector<Arguments> commands{
      peer_command("freshet", 1, {"seed", link}),
      peer_command("freshet", 1, {"seed", "see " + link}),
      peer_command("freshet", 1, {"seed", link.substr(8, 88)}),
      peer_command("freshet", 1, {"seed", std::string(link).insert(20, "\n")}),
      peer_command("freshet", 1, {"verify", folder / "source", link}),
      peer_command("freshet", 1, {"fetch", link, "-o", folder / ticket}),
      peer_command("freshet", 1, {"fetch", link, "--reuse=" + link}),
      peer_command("freshet", 1, {"fetch", link, "--peer", ticket}),
      peer_command("freshet", 1, {"fetch", link, "--timeout", link}),
      peer_command("freshet", 1, {"fetch", link, "--config", link}),
      peer_command("freshet", 1, {"fetch", link, link}),
      peer_command("freshet", 1, {"seed", folder / "source", "--group", link}),
      {product, link, "--json"},
      {product, "id", "--state-dir", folder / ticket, "--json"},
      {product, "unban", "1", link, "--state-dir", state_of(1), "--json"},
      {laboratory, "hash", link},
      {laboratory, "simulate", link, "--json"},
      {laboratory, "swarm", "--up-limit", link, "--json"}};
  for (const Arguments& command : commands) {
    const Outcome outcome = run_command(command);
    expect_error(outcome, 2, "");
    expect_no_secret(outcome);
  }
  EXPECT_FALSE(is_present(folder / ticket));
}

TEST_F(Secrets, NorIsOneInASettingOrInTheDaemonsAnswer) {
  const Arguments id{product, "id", "--state-dir", state_of(1), "--json"};
  const std::string config = write_file("config.toml", bytes_of(fmt::format("'{}' = 1", seed.link)));
  for (const std::string& variable :
       {"FRESHET_PEERS=" + seed.link, "FRESHET_CONFIG=" + seed.link, "FRESHET_CONFIG=" + config}) {
    const Outcome outcome = run_command(id, {variable});
    EXPECT_EQ(outcome.status, 2);
    expect_no_secret(outcome);
  }
  const Outcome outcome = start_daemon(1).ask({"status", "see " + seed.link});
  expect_error(outcome, 1, "has no share");
  expect_no_secret(outcome);
}

TEST_F(Secrets, NorIsOneThatNamesAFile) {
  const std::string path = write_file(seed.link.substr(0, 8 + 88), content);
  const Daemon daemon = start_daemon(1);
  std::ignore = daemon.seed(path);
  daemon.process->signal(SIGTERM);
  const Outcome outcome = finish(*daemon.process);
  EXPECT_TRUE(has_text(outcome.err, "is whole"));
  EXPECT_EQ(outcome.events("complete").size(), 1U);
  expect_no_secret(outcome);
}

TEST_F(Secrets, TheLabsSwarmGivesItsPeersNoLinkAsAnArgument) {
  lab::Child swarm({laboratory, "swarm", folder / "source", "--fetchers", "1", "--polluters", "0",
                    "--backend", "cpu", "--down-limit", "10B/s"});
  std::string fetcher;
  ASSERT_TRUE(eventually([&] {
    std::istringstream children(children_of(swarm.pid()));
    for (pid_t child = 0; children >> child && !has_text(fetcher, "fetcher1.copy");)
      fetcher = process_file(child, "cmdline");
    return has_text(fetcher, "fetcher1.copy");
  }));
  EXPECT_FALSE(has_text(fetcher, "freshet:") || has_text(fetcher, "****")) << fetcher;
  swarm.signal(SIGTERM);
  expect_error(finish(swarm), 1, "interrupted");
}

// SP 800-38A, F.1.1.
TEST_F(Secrets, AKeyIsBlankedAndMayComeFromStandardInputOrTheEnvironment) {
  const std::string key = "2b7e151628aed2a6abf7158809cf4f3c";
  const std::string plain = write_file("plain", from_hex("6bc1bee22e409f96e93d7e117393172a"));
  const Arguments crypt{laboratory, "crypt", "--cipher", "aes-128-ecb", "--no-pad", "--backend", "cpu"};
  EXPECT_EQ(with_stdin(key + "\n", joined(crypt, {"--key", "-", plain, folder / "a"})).status, 0);
  EXPECT_EQ(run_command(joined(crypt, {plain, folder / "b"}), {"FRESHET_KEY=" + key}).status, 0);
  for (const char* name : {"a", "b"}) EXPECT_TRUE(holds(name, from_hex("3ad77bb40d7a3660a89ecaf32466ef97")));
  expect_error(with_stdin(key, joined(crypt, {"--key", "-", "-", "-"})), 2, "both be standard input");
  expect_error(run_command(joined(crypt, {plain, "-"})), 2, "--key is required");
  expect_error(run_command({laboratory, "crypt", "seal", key, plain, "-"}), 1, std::string(key.size(), '*'));

  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  lab::Child waiting(joined(crypt, {"--key=" + key, folder / "pipe", folder / "c"}));
  EXPECT_TRUE(eventually([&] {
    return has_text(process_file(waiting.pid(), "cmdline"), "--key=" + std::string(key.size(), '*'));
  }));
}

}  // namespace
}  // namespace freshet::test
