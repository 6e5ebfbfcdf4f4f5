#include "tests/cli/processes.hpp"

#include <cstdlib>

#include <fcntl.h>

#include "daemon/base/text.hpp"
#include "daemon/net/identity.hpp"
#include "daemon/storage/state/state_folder.hpp"

namespace freshet::test {
namespace {

// Whoever runs the tests may have a config file. No thread has started yet.
[[maybe_unused]] const int kIgnoresConfig =
    setenv("FRESHET_CONFIG", "/dev/null", 1);  // NOLINT(concurrency-mt-unsafe)

}  // namespace

std::vector<JsonLine> Outcome::events(std::string_view name) const {
  std::vector<JsonLine> found;
  for (const std::string& text : out) {
    const JsonLine line = JsonLine::parse(text).value();
    if (line.text("event") == name) found.push_back(line);
  }
  return found;
}

Outcome finish(lab::Child& child) {
  const int status = child.wait(kTimeout).value_or(-1);
  return {status, child.take_lines(), child.standard_error()};
}

Outcome run(const std::string& program, Arguments arguments) {
  arguments.insert(arguments.begin(), lab::sibling_program(program));
  lab::Child child(arguments);
  return finish(child);
}

JsonLine await_event(lab::Child& child, std::string_view name) {
  for (const Instant deadline = Clock::now() + kTimeout; Clock::now() < deadline;) {
    const bool ended = child.wait(std::chrono::milliseconds(2)).has_value();
    const auto found = Outcome{.out = child.take_lines()}.events(name);
    if (!found.empty()) return found.front();
    if (ended) break;
  }
  throw Error(fmt::format("no {} event came: {}", name, child.standard_error()));
}

void expect_error(const Outcome& outcome, int status, std::string_view cause) {
  EXPECT_EQ(outcome.status, status) << outcome.err;
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  EXPECT_NE(outcome.err.find(cause), std::string::npos) << outcome.err;
  EXPECT_NE(outcome.err.find("; "), std::string::npos) << outcome.err;
}

std::string Processes::state_of(int node) {
  const Path kept =
      storage::StateFolder(lab::sibling_program(fmt::format("../test-identities/{}", node))).identity_file();
  net::Identity::load_or_create(kept);
  std::string state = folder / fmt::format("state{}", node);
  write_private_file(storage::StateFolder(state).identity_file(), read_file_if_present(kept).value(),
                     IfExists::kKeep);
  return state;
}

Arguments Processes::peer_command(const std::string& program, int node, Arguments arguments) {
  arguments.insert(arguments.begin(), lab::sibling_program(program));
  arguments.insert(arguments.end(), {"--state-dir", state_of(node), "--no-discovery", "--json"});
  for (const auto& [flag, value] : {std::pair{"--listen", "127.0.0.1:0"}, {"--backend", "cpu"}}) {
    if (std::ranges::find(arguments, flag) == arguments.end())
      arguments.insert(arguments.end(), {flag, value});
  }
  return arguments;
}

std::string Processes::write_file(const std::string& name, ByteView content) {
  File(folder / name, O_WRONLY | O_CREAT | O_TRUNC, 0644).write_at(0, content);
  return folder / name;
}

Processes::Seed Processes::start_seed(const std::string& path, Arguments flags, int node) {
  flags.insert(flags.begin(), {"seed", path});
  auto process = std::make_unique<lab::Child>(peer_command("freshet", node, flags));
  std::string link = await_event(*process, "link").text("link");
  return {std::move(process), std::move(link)};
}

std::unique_ptr<lab::Child> Processes::start_fetch(const std::string& link, const std::string& name,
                                                   Arguments flags, int node) {
  flags.insert(flags.begin(), {"fetch", link, "-o", folder / name});
  return std::make_unique<lab::Child>(peer_command("freshet", node, flags));
}

Outcome Processes::fetch(const std::string& link, const std::string& name, Arguments flags, int node) {
  return finish(*start_fetch(link, name, std::move(flags), node));
}

bool Processes::holds(const std::string& name, const Bytes& content) const {
  return read_file_if_present(folder / name) == content;
}

}  // namespace freshet::test
