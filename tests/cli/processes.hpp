// The real programs, on loopback.
#pragma once

#include <gtest/gtest.h>

#include "daemon/base/json_line.hpp"
#include "daemon/manifest/link.hpp"
#include "tools/lab/swarm/child.hpp"

namespace freshet::test {

using Arguments = std::vector<std::string>;

// Only a bound on a hang; no test measures time.
inline constexpr Duration kTimeout = std::chrono::seconds(120);

struct Outcome {
  int status = -1;
  std::vector<std::string> out;
  std::string err;

  [[nodiscard]] std::vector<JsonLine> events(std::string_view name) const;
};

Outcome finish(lab::Child& child);
Outcome run(const std::string& program, Arguments arguments);

// The first such event that the child prints from now on. Fails the test if it ends first.
JsonLine await_event(lab::Child& child, std::string_view name);

// One line that names the cause and, after a semicolon, the remedy.
void expect_error(const Outcome& outcome, int status, std::string_view cause);

class Processes : public testing::Test {
 protected:
  struct Seed {
    std::unique_ptr<lab::Child> process;
    std::string link;

    [[nodiscard]] HostPort address() const { return manifest::parse_link(link).hints.at(0); }
  };

  // Each number is another node. Keys are slow to make, so they are kept beside the test program.
  std::string state_of(int node);
  // The command, with the flags that keep it on loopback unless `arguments` has its own.
  Arguments peer_command(const std::string& program, int node, Arguments arguments);

  std::string write_file(const std::string& name, ByteView content);
  Seed start_seed(const std::string& path, Arguments flags = {}, int node = 0);
  std::unique_ptr<lab::Child> start_fetch(const std::string& link, const std::string& name,
                                          Arguments flags = {}, int node = 1);
  Outcome fetch(const std::string& link, const std::string& name, Arguments flags = {}, int node = 1);
  [[nodiscard]] bool holds(const std::string& name, const Bytes& content) const;

  lab::TemporaryFolder folder;
};

}  // namespace freshet::test
