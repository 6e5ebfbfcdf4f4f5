#include "daemon/dataplane/running_check.hpp"

#include <gtest/gtest.h>

#include "tests/daemon/test_share.hpp"

namespace freshet::test {
namespace {

class RunningChecks : public testing::Test {
 protected:
  static constexpr std::size_t kBlocks = 48;
  static constexpr std::uint32_t kWords = 16;

  // Folds after every five blocks or so.
  struct SmallBatches final : CpuBackend {
    [[nodiscard]] std::size_t record_batch_bytes() const override { return 10 * kCodedWordBytes * kWords; }
  };

  [[nodiscard]] storage::Block block(std::size_t index, int error = 0) const {
    const ByteView bytes =
        ByteView(content).subspan(index * kWords * kSourceWordBytes, kWords * kSourceWordBytes);
    Bytes changed(bytes.begin(), bytes.end());
    changed[0] = static_cast<std::uint8_t>(changed[0] + error);
    return {BlockIndex{index}, copy_to_payload(changed)};
  }

  const Bytes content = Rng(1).bytes(kBlocks * kWords * kSourceWordBytes);
  const std::shared_ptr<manifest::Manifest> manifest =
      manifest::Manifest::whole(publish_bytes(content, small_blocks(kWords, 8)));
  const std::shared_ptr<const HashKey> key = manifest->hash_key();
  SmallBatches backend;
};

TEST_F(RunningChecks, FailsExactlyIfSomeBlockIsFalse) {
  Rng rng(2);
  for (std::size_t false_one = 0; false_one <= kBlocks; ++false_one) {
    dataplane::RunningCheck check(backend, *manifest);
    for (std::size_t next = 0; next < kBlocks;) {
      std::vector<storage::Block> batch;
      for (std::size_t left = 1 + rng.below(8); left > 0 && next < kBlocks; --left, ++next)
        batch.push_back(block(next, next == false_one ? 1 : 0));
      check.add(batch);
      if (rng.below(4) > 0) continue;
      EXPECT_EQ(check.holds(*key), false_one >= next);
    }
    EXPECT_EQ(check.holds(*key), false_one == kBlocks);
  }
}

TEST_F(RunningChecks, OppositeErrorsDoNotCancel) {
  dataplane::RunningCheck check(backend, *manifest);
  check.add(std::array{block(0, 1), block(0, -1)});
  EXPECT_FALSE(check.holds(*key));
}

TEST_F(RunningChecks, AFalseBlockFailsItsOwnThreadsTestWhicheverThreadTakesIt) {
  for (int round = 0; round < 8; ++round) {
    dataplane::RunningCheck check(backend, *manifest);
    std::vector<std::jthread> others(3);
    for (std::jthread& other : others) {
      other = std::jthread([&] {
        for (std::size_t index = 0; index < kBlocks; ++index) {
          check.add(std::array{block(index)});
          if (index % 6 == 0) check.holds(*key);
        }
      });
    }
    check.add(std::array{block(5, 1)});
    EXPECT_FALSE(check.holds(*key));
  }
}

}  // namespace
}  // namespace freshet::test
