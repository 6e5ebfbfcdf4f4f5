// SIGKILL at random moments. FRESHET_KILLS=200 goes on until the tests have killed that often between them.
#include <csignal>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "tests/cli/interrupted.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

struct Variant {
  const char* name;
  Shape shape;
  const char* coding;
};

void PrintTo(const Variant& variant, std::ostream* out) { *out << variant.name; }

constexpr std::array kVariants{
    Variant{"FileAdaptive", Shape::kFile, "adaptive"}, Variant{"FileDense", Shape::kFile, "dense"},
    Variant{"FolderAdaptive", Shape::kFolder, "adaptive"}, Variant{"FolderDense", Shape::kFolder, "dense"}};

// A limited transfer lasts at least this long, and so spans several checkpoints.
constexpr std::uint64_t kLimitedSeconds = 10;

class Kills : public Interrupted, public testing::WithParamInterface<Variant> {
 protected:
  // Every stage holds whether or not its kill comes in time, so the machine's speed decides nothing.
  void run_round(std::uint64_t number) {
    rng_ = Rng(number);
    limit_ = fmt::format("{}", make_source(GetParam().shape, number, 200, 6'000'000) / kLimitedSeconds);
    start_afresh();

    lab::Child hashing(peer_command("freshet", 0, seed_flags({"seed", source})));
    const Outcome early = kill_within(hashing, 60ms);
    Seed seed = start_seed(source, seed_flags({"--up-limit", limit_}));
    for (const JsonLine& event : early.events("link"))
      EXPECT_EQ(manifest::parse_link(event.text("link")).ticket, manifest::parse_link(seed.link).ticket);

    kill_within(*start_fetch(seed.link, copy), 2500ms);
    const std::uint64_t saved = kill_after_checkpoint(*start_fetch(seed.link, copy));

    const bool outlives_seed = rng_.below(2) == 0;
    auto fetcher = start_fetch(seed.link, copy);
    kill_within(*seed.process, 500ms);
    if (!outlives_seed) kill_within(*fetcher, 100ms);
    const Seed restarted = start_seed(source, seed_flags({"--listen", seed.address().text()}));
    ASSERT_EQ(restarted.link, seed.link);

    // At full speed, so that kills also land on the last writes and the rename.
    for (int i = 0; !outlives_seed && i < 3; ++i) {
      for (const JsonLine& complete : kill_within(*start_fetch(seed.link, copy), 150ms).events("complete"))
        expect_resumed(complete, saved);
    }
    if (!outlives_seed) fetcher = start_fetch(seed.link, copy);
    expect_resumed(expect_finished(finish(*fetcher)), saved);
  }

  std::uint64_t kills = 0;

 private:
  static Arguments seed_flags(Arguments flags) {
    flags.insert(flags.end(),
                 {"--coding", GetParam().coding, "--block-words", "256", "--generation-blocks", "8"});
    return flags;
  }

  Outcome kill_within(lab::Child& victim, std::chrono::microseconds most) {
    victim.wait(std::chrono::microseconds(rng_.below(most.count())));
    victim.signal(SIGKILL);
    Outcome outcome = finish(victim);
    if (outcome.status == 128 + SIGKILL) {
      ++kills;
    } else {
      EXPECT_EQ(outcome.status, 0) << outcome.err;
    }
    expect_absent_or_right();
    return outcome;
  }

  // Returns the blocks that the checkpoint has.
  std::uint64_t kill_after_checkpoint(lab::Child& fetcher) {
    const std::uint64_t before = blocks_checkpointed();
    std::uint64_t blocks = before;
    for (const Instant deadline = Clock::now() + kTimeout;
         blocks == before && !fetcher.wait(20ms) && Clock::now() < deadline;)
      blocks = blocks_checkpointed();
    EXPECT_TRUE(blocks > before || has_copy()) << "no checkpoint came";
    kill_within(fetcher, 200ms);
    return blocks;
  }

  Rng rng_{0};
  std::string limit_;
};

INSTANTIATE_TEST_SUITE_P(, Kills, testing::ValuesIn(kVariants), testing::PrintToStringParamName());

TEST_P(Kills, LeaveNothingWrongAndTheFetchGoesOn) {
  const std::uint64_t wanted = ceil_div(number_from_environment("FRESHET_KILLS", 1), kVariants.size());
  const std::uint64_t first_round = (GetParam().shape == Shape::kFolder ? 2000 : 0) +
                                    (GetParam().coding == std::string("dense") ? 1001 : 0);
  // Each round kills at least its two seeds.
  for (std::uint64_t round = first_round; kills < wanted && !HasFailure(); ++round) {
    SCOPED_TRACE(fmt::format("round {}", round));
    run_round(round);
  }
  RecordProperty("kills", fmt::format("{}", kills));
}

}  // namespace
}  // namespace freshet::test
