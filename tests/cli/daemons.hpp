// Real daemons on loopback, and the commands that talk to them.
#pragma once

#include <functional>

#include "tests/cli/processes.hpp"

namespace freshet::test {

class Daemons : public Processes {
 protected:
  struct Daemon {
    std::unique_ptr<lab::Child> process;
    std::string state;
    std::string id;
    HostPort address;
    std::optional<HostPort> http;

    // With --json.
    [[nodiscard]] Outcome ask(Arguments arguments) const;
    [[nodiscard]] Outcome ask_for_text(Arguments arguments) const;
    // The first such event. Throws if the command fails.
    JsonLine event(const std::string& name, Arguments arguments) const;
    [[nodiscard]] std::string seed(const std::string& path) const {
      return event("link", {"add", path}).text("link");
    }
    [[nodiscard]] JsonLine status(const std::string& share) const {
      return event("status", {"status", share});
    }
    [[nodiscard]] bool comes_to(const std::string& share, const std::string& state_name) const;
  };

  Daemon start_daemon(int node, Arguments flags = {});
};

std::string host_name();

// Polls. False if it is still not so after kTimeout.
bool eventually(const std::function<bool()>& is_so);

}  // namespace freshet::test
