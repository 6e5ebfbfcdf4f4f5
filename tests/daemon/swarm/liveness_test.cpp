// Whatever else goes on, every fetcher that has an honest path to the data finishes. A failure prints its
// seed.
#include <ranges>

#include <gtest/gtest.h>

#include "tests/daemon/swarm/test_swarm.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

// A tree of honest peers around a seed, and at random: further links, zones, rate limits, many shares,
// hostile peers, a seed whose blocks have changed, freezes, deaths and reconnections.
class Turmoil {
 public:
  explicit Turmoil(std::uint64_t seed)
      : rng_(seed),
        shares_(rng_.chance(0.25) ? 2 + rng_.below(12) : 1),
        swarm_(draw_content(), small_blocks(1, static_cast<std::uint32_t>(1 + rng_.below(16))), seed,
               {.delay = 100us * static_cast<int>(1 + rng_.below(100)), .shares = shares_}),
        zones_(1 + rng_.below(3)),
        honest_(2 + rng_.below(6)) {
    for (std::size_t i = 0; i < honest_; ++i) {
      TestSwarm::PeerSettings settings = draw_settings();
      settings.is_seed = i == 0;
      swarm_.add(settings);
      if (i > 0) link(i, rng_.below(i));
    }
    for (std::size_t more = rng_.below(5); more > 0; --more) add_unreliable_peer();
    for (std::size_t more = rng_.below(4 * swarm_.size()); more > 0; --more)
      link(rng_.below(swarm_.size()), rng_.below(swarm_.size()));
  }

  void expect_all_to_finish() {
    for (std::size_t events = rng_.below(12); events > 0; --events) {
      swarm_.run_for(1ms * static_cast<int>(rng_.below(rng_.chance(0.5) ? 40 : 1500)));
      disturb();
    }
    const auto has_finished = [this](std::size_t i) { return swarm_[i].finished.has_value(); };
    for (int second = 0; second < 600 && !std::ranges::all_of(std::views::iota(0UL, honest_), has_finished);
         ++second)
      swarm_.run_for(1s);
    for (std::size_t i = 1; i < honest_; ++i) {
      const TestSwarm::Peer& peer = swarm_[i];
      ASSERT_TRUE(peer.finished) << "peer " << i << " has " << swarm_.blocks_held(peer) << " blocks "
                                 << peer.failure;
      for (const auto& stream : peer.streams) EXPECT_EQ(stream->bytes, swarm_[0].bytes());
      for (const std::size_t banned : peer.banned) EXPECT_FALSE(swarm_[banned].is_honest());
    }
  }

 private:
  Bytes draw_content() {
    Bytes content = rng_.bytes(1 + rng_.below(120 * kSourceWordBytes / shares_));
    std::fill_n(content.begin(), rng_.below(2) * rng_.below(content.size()), 0);
    return content;
  }

  // Down to two packets a second, for all shares together.
  std::optional<double> draw_limit() {
    if (!rng_.chance(0.3)) return std::nullopt;
    return static_cast<double>(kCodedWordBytes << (1 + rng_.below(8)));
  }

  TestSwarm::PeerSettings draw_settings() {
    return {.coding = rng_.chance(0.3) ? swarm::Coding::kDense : swarm::Coding::kAdaptive,
            .coded_bytes = rng_.below(2000),
            .packet_time = 100us * (1 << rng_.below(10)),
            .receive_time = 100us * (1 << rng_.below(8)),
            .zone = std::string(1, static_cast<char>('a' + rng_.below(zones_))),
            .up_limit = draw_limit(),
            .down_limit = draw_limit()};
  }

  void add_unreliable_peer() {
    TestSwarm::PeerSettings settings = draw_settings();
    const std::uint64_t kind = rng_.below(5);
    if (kind < 2)
      settings.attack = {static_cast<lab::Attack>(rng_.below(lab::kSwarmAttackNames.size())),
                         rng_.chance(0.5) ? 1 : 0.3};
    settings.is_seed = kind == 2;
    if (kind == 3) settings.up_limit = 0.01;
    TestSwarm::Peer& peer = swarm_.add(settings);
    if (!settings.is_seed) return;
    // It rejects the requests for these.
    for (const auto& stream : peer.streams) {
      for (int change = 0; change < 5; ++change) stream->bytes[rng_.below(stream->bytes.size())] ^= 1;
    }
  }

  void link(std::size_t one, std::size_t other) {
    if (one != other && links_.insert(std::minmax(one, other)).second)
      TestSwarm::connect(swarm_[one], swarm_[other]);
  }

  void disturb() {
    const std::size_t victim = rng_.below(swarm_.size());
    const std::uint64_t kind = rng_.below(4);
    if (kind == 0) return swarm_.freeze(swarm_[victim], 1ms * static_cast<int>(rng_.below(8000)));
    if (kind == 1 && victim >= honest_) return swarm_.freeze(swarm_[victim]);
    if (kind == 2 && victim >= honest_) return swarm_.isolate(swarm_[victim]);
    const auto [one, other] =
        *std::next(links_.begin(), static_cast<std::ptrdiff_t>(rng_.below(links_.size())));
    TestSwarm::disconnect(swarm_[one], swarm_[other]);
    TestSwarm::connect(swarm_[one], swarm_[other]);
  }

  Rng rng_;
  std::size_t shares_;
  TestSwarm swarm_;
  std::size_t zones_;
  std::size_t honest_;
  std::set<std::pair<std::size_t, std::size_t>> links_;
};

// FRESHET_LIVENESS_RUNS asks for more.
TEST(Liveness, EveryFetcherWithAnHonestPathFinishes) {
  const char* wanted = std::getenv("FRESHET_LIVENESS_RUNS");  // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t runs = wanted != nullptr ? std::stoull(wanted) : 300;
  for (std::uint64_t seed = 0; seed < runs && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Turmoil(seed).expect_all_to_finish();
  }
}

TEST(Liveness, ManySharesUnderOneUploadLimitTakeTheTimeThatItAllows) {
  constexpr std::size_t kShares = 30;
  constexpr std::size_t kBlocks = 7;
  TestSwarm swarm(Rng(1).bytes(kBlocks * kSourceWordBytes), small_blocks(1, 32), 1, {.shares = kShares});
  swarm.add({.is_seed = true, .up_limit = 8 * kSourceWordBytes});
  swarm.add({});
  swarm.connect_all();
  ASSERT_TRUE(swarm.run_to_the_end());
  EXPECT_LT(to_seconds(swarm.elapsed()), 1.05 * kShares * kBlocks / 8);
}

}  // namespace
}  // namespace freshet::test
