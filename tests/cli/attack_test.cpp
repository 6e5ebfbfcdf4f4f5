#include <csignal>
#include <thread>

#include "tests/cli/processes.hpp"
#include "tools/lab/attack/plans.hpp"

namespace freshet::test {
namespace {

class RealAttacks : public testing::TestWithParam<std::string_view> {
 protected:
  // The limit keeps one peer from finishing before the next has started.
  static Outcome run_swarm(const char* defence) {
    return run("freshet-lab", {"swarm",
                               "--megabytes",
                               "2",
                               "--block-words",
                               "64",
                               "--generation-blocks",
                               "16",
                               "--fetchers",
                               "4",
                               "--polluters",
                               "2",
                               "--coding",
                               "dense",
                               "--backend",
                               "cpu",
                               "--down-limit",
                               "1500k",
                               "--attack",
                               std::string(GetParam()),
                               "--defence",
                               defence,
                               "--json"});
  }

  static double total(const Outcome& outcome, const char* key) {
    double sum = 0;
    for (const JsonLine& peer : outcome.events("peer")) sum += peer.number(key);
    return sum;
  }
};

INSTANTIATE_TEST_SUITE_P(, RealAttacks,
                         testing::ValuesIn(lab::kSwarmAttackNames.begin(), lab::kSwarmAttackNames.end()),
                         [](const auto& named) {
                           std::string name(named.param);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

// The command fails for a wrong copy, a ban of an honest peer, or any packet that the true content belies.
TEST_P(RealAttacks, PolluteNothingUnlessTheDefenceIsNone) {
  const Outcome defended = run_swarm("batch");
  EXPECT_EQ(defended.status, 0) << defended.err;
  if (!lab::sends_false_packets(lab::parse_attack(GetParam()).value())) return;
  EXPECT_GT(total(defended, "packets_rejected"), 0);

  const Outcome open = run_swarm("none");
  expect_error(open, 1, "polluted packets got past");
  EXPECT_GT(total(open, "polluted_kept"), 0);
  EXPECT_EQ(total(open, "polluted_written"), 0);
}

using Sybil = Processes;

TEST_F(Sybil, WaitsForALateFetcherAndThenTakesANewId) {
  const Seed seed = start_seed(write_file("source", Bytes(62, 1)));
  lab::Child sybil(peer_command("freshet-lab", 2, {"pollute", seed.link, "--attack", "sybil"}));
  const JsonLine first = await_event(sybil, "polluting");
  std::this_thread::sleep_for(2 * lab::kSybilLife);
  // It is all that the fetcher can reach for now.
  seed.process->signal(SIGSTOP);
  const auto fetcher = start_fetch(seed.link, "copy", {"--peer", first.text("address")});
  EXPECT_EQ(await_event(*fetcher, "peer_banned").text("peer"), first.text("node"));
  seed.process->signal(SIGCONT);
  EXPECT_NE(await_event(sybil, "polluting").text("node"), first.text("node"));
  sybil.signal(SIGTERM);
  EXPECT_EQ(finish(sybil).status, 0);
}

TEST(Product, CannotBeToldToCheckLess) {
  expect_error(run("freshet", {"fetch", "x", "--verify", "none"}), 2, "none");
  expect_error(run("freshet", {"fetch", "x", "--defence", "none"}), 2, "--defence");
}

}  // namespace
}  // namespace freshet::test
