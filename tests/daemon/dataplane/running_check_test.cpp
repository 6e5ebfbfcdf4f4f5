#include "daemon/dataplane/running_check.hpp"

#include <future>

#include <gtest/gtest.h>

#include "tests/daemon/test_share.hpp"
#include "tests/support/deferring_backend.hpp"

namespace freshet::test {
namespace {

class RunningChecks : public testing::Test {
 protected:
  static constexpr std::size_t kBlocks = 48;
  static constexpr std::uint32_t kWords = 16;

  // Folds after every five blocks or so. Its digests are blind to a block's first byte, so a block that
  // differs there is as if the manifest's digest and hash disagreed.
  struct BlindDigests final : DeferringBackend {
    explicit BlindDigests(ByteView share) : DeferringBackend(10 * kCodedWordBytes * kWords), content(share) {}

    std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) override {
      Payloads mended(messages.begin(), messages.end());
      for (PayloadRef& message : mended) {
        const ByteView found = std::ranges::search(content, message->bytes().subspan(1));
        if (!found.empty()) message = copy_to_payload({found.data() - 1, message->size()});
      }
      return CpuBackend::digest(params, mended);
    }

    ByteView content;
  };

  [[nodiscard]] storage::Block block(std::size_t index, int error = 0, std::size_t at = 0) const {
    const ByteView bytes =
        ByteView(content).subspan(index * kWords * kSourceWordBytes, kWords * kSourceWordBytes);
    Bytes changed(bytes.begin(), bytes.end());
    changed[at] = static_cast<std::uint8_t>(changed[at] + error);
    return {BlockIndex{index}, copy_to_payload(changed)};
  }

  const Bytes content = Rng(1).bytes(kBlocks * kWords * kSourceWordBytes);
  const std::shared_ptr<manifest::Manifest> manifest =
      manifest::Manifest::whole(publish_bytes(content, small_blocks(kWords, 8)));
  const std::shared_ptr<const HashKey> key = manifest->hash_key();
  BlindDigests backend{content};
};

TEST_F(RunningChecks, FailsExactlyIfSomeBlockIsFalse) {
  Rng rng(2);
  for (std::size_t false_one = 0; false_one <= kBlocks; ++false_one) {
    dataplane::RunningCheck check(backend, *manifest);
    for (std::size_t next = 0; next < kBlocks;) {
      std::vector<storage::Block> batch;
      for (std::size_t left = 1 + rng.below(8); left > 0 && next < kBlocks; --left, ++next)
        batch.push_back(block(next, next == false_one ? 1 : 0));
      EXPECT_EQ(check.add_matching(batch).get(), std::vector(batch.size(), true));
      if (rng.below(4) > 0) continue;
      EXPECT_EQ(check.holds(*key), false_one >= next);
    }
    EXPECT_EQ(check.holds(*key), false_one == kBlocks);
  }
}

TEST_F(RunningChecks, OppositeErrorsDoNotCancel) {
  dataplane::RunningCheck check(backend, *manifest);
  check.add_matching(std::array{block(0, 1), block(0, -1)}).get();
  EXPECT_FALSE(check.holds(*key));
}

TEST_F(RunningChecks, AFalseBlockFailsItsOwnThreadsTestWhicheverThreadTakesIt) {
  for (int round = 0; round < 8; ++round) {
    dataplane::RunningCheck check(backend, *manifest);
    std::vector<std::jthread> others(3);
    for (std::jthread& other : others) {
      other = std::jthread([&] {
        for (std::size_t index = 0; index < kBlocks; ++index) {
          check.add_matching(std::array{block(index)}).get();
          if (index % 6 == 0) check.holds(*key);
        }
      });
    }
    check.add_matching(std::array{block(5, 1)}).get();
    EXPECT_FALSE(check.holds(*key));
  }
}

TEST_F(RunningChecks, ABlockWithAWrongDigestStaysOutOfTheSum) {
  Rng rng(3);
  for (std::size_t false_one = 0; false_one <= kBlocks; ++false_one) {
    dataplane::RunningCheck check(backend, *manifest);
    for (std::size_t next = 0; next < kBlocks;) {
      std::vector<storage::Block> batch;
      std::vector<bool> expected;
      const std::uint64_t wrong_in_four = rng.below(5);
      for (std::size_t left = 1 + rng.below(8); left > 0 && next < kBlocks; --left, ++next) {
        expected.push_back(next == false_one || rng.below(4) >= wrong_in_four);
        batch.push_back(expected.back() ? block(next, next == false_one ? 1 : 0) : block(next, 1, 5));
      }
      EXPECT_EQ(check.add_matching(batch).get(), expected);
    }
    EXPECT_EQ(check.holds(*key), false_one == kBlocks);
  }
}

TEST_F(RunningChecks, ATestCoversTheSumThatAnUnfinishedBatchHasTaken) {
  const std::vector batch{block(1), block(2), block(3), block(4), block(5)};
  for (const bool is_abandoned : {false, true}) {
    dataplane::RunningCheck check(backend, *manifest);
    check.add_matching(std::array{block(0, 1)}).get();
    std::future<bool> verdict;
    {
      Pending<std::vector<bool>> unfinished = check.add_matching(batch);
      ASSERT_FALSE(unfinished.is_ready());
      check.add_matching(batch).get();
      verdict = std::async(std::launch::async, [&] { return check.holds(*key); });
      EXPECT_EQ(verdict.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
      if (!is_abandoned) std::move(unfinished).get();
    }
    EXPECT_FALSE(verdict.get());
  }
}

}  // namespace
}  // namespace freshet::test
