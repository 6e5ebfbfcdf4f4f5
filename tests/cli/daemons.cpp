#include "tests/cli/daemons.hpp"

#include <thread>

#include <unistd.h>

namespace freshet::test {

std::string host_name() {
  std::array<char, 64> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool eventually(const std::function<bool()>& is_so) {
  for (const Instant deadline = Clock::now() + kTimeout; Clock::now() < deadline;) {
    if (is_so()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

Outcome Daemons::Daemon::ask_for_text(Arguments arguments) const {
  arguments.insert(arguments.end(), {"--state-dir", state});
  return run("freshet", std::move(arguments));
}

Outcome Daemons::Daemon::ask(Arguments arguments) const {
  arguments.emplace_back("--json");
  return ask_for_text(std::move(arguments));
}

JsonLine Daemons::Daemon::event(const std::string& name, Arguments arguments) const {
  const Outcome outcome = ask(std::move(arguments));
  if (outcome.status != 0) throw Error(outcome.err + process->standard_error());
  return outcome.events(name).at(0);
}

bool Daemons::Daemon::comes_to(const std::string& share, const std::string& state_name) const {
  return eventually([&] { return status(share).text("state") == state_name; });
}

Daemons::Daemon Daemons::start_daemon(int node, Arguments flags) {
  flags.insert(flags.begin(), "daemon");
  auto process = std::make_unique<lab::Child>(peer_command("freshet", node, flags));
  const JsonLine ready = await_event(*process, "ready");
  return {std::move(process), state_of(node), ready.text("node"),
          HostPort::parse(ready.text("listen")).value(), HostPort::parse(ready.text("http"))};
}

}  // namespace freshet::test
