#include <csignal>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "tests/cli/processes.hpp"

namespace freshet::test {
namespace {

using DropOff = Processes;

// The keepers cannot send, so that nothing but deposits reaches their disks before all are killed.
TEST_F(DropOff, WhatWasConfirmedOutlastsTheSeedALossAndAKillOfAllTheRest) {
  constexpr int kKeepers = 4;
  const Bytes content = Rng(1).bytes(3'000'000);
  const Seed seed =
      start_seed(write_file("source", content), {"--leave-when-safe", "1", "--block-words", "512"});
  for (int node = 1; node <= kKeepers; ++node) state_of(node);
  std::vector<std::unique_ptr<lab::Child>> keepers;
  for (int node = 1; node <= kKeepers; ++node)
    keepers.push_back(start_fetch(seed.link, fmt::format("copy{}", node),
                                  {"--up-limit", "1", "--down-limit", "1M", "--keep-seeding"}, node));
  const Outcome left = finish(*seed.process);
  ASSERT_EQ(left.status, 0) << left.err;
  EXPECT_EQ(left.events("progress").back().number("safe_bytes"), 3'000'000);
  EXPECT_GT(left.events("safe").at(0).number("copies"), 1.3);
  keepers.clear();

  keepers.push_back(
      start_fetch(seed.link, "copy2", {"--keep-seeding", "--listen", seed.address().text()}, 2));
  for (int node = 3; node <= kKeepers; ++node)
    keepers.push_back(start_fetch(seed.link, fmt::format("copy{}", node), {"--keep-seeding"}, node));
  for (int node = 2; node <= kKeepers; ++node) {
    EXPECT_GT(await_event(*keepers[node - 2], "complete").number("bytes_found"), 0);
    EXPECT_TRUE(holds(fmt::format("copy{}", node), content));
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    EXPECT_TRUE(entry.path().extension() != ".part" ||
                entry.path() == storage::PartFolder::path_for(folder / "copy1"));
  }
}

TEST_F(DropOff, WithTooFewPeersItSaysWhatItWaitsFor) {
  const Seed seed = start_seed(write_file("source", Bytes(100, 1)), {"--leave-when-safe", "2"});
  EXPECT_EQ(await_event(*seed.process, "waiting").text("lacking"), "3 more peers");
  seed.process->signal(SIGTERM);
  EXPECT_EQ(finish(*seed.process).status, 1);
  expect_error(run("freshet", {"seed", "x", "--leave-when-safe", "40"}), 2, "--leave-when-safe");
}

TEST_F(DropOff, FetchersThatComeAndGoOneByOneMakeItSafeToo) {
  const Seed seed = start_seed(write_file("source", Bytes(100, 1)), {"--leave-when-safe", "1"});
  for (int node = 1; node <= 2; ++node)
    ASSERT_EQ(fetch(seed.link, fmt::format("copy{}", node), {}, node).status, 0);
  EXPECT_EQ(finish(*seed.process).status, 0);
}

}  // namespace
}  // namespace freshet::test
