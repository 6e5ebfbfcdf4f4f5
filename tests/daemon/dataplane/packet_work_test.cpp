#include "daemon/dataplane/packet_work.hpp"

#include <gtest/gtest.h>

#include "tests/daemon/test_share.hpp"

namespace freshet::test {
namespace {

using dataplane::PacketWork;

// All blocks of a share are stored and folded, and then checked in one batch.
class FoldedBlocks : public testing::Test {
 protected:
  static constexpr std::uint32_t kWords = 256;
  static constexpr std::size_t kBlockBytes = kWords * kSourceWordBytes;
  static constexpr std::size_t kBlocks = 5 * PacketWork::kReadBackBytes / 2 / kBlockBytes;

  struct Watched final : CpuBackend {
    // As if the manifest had the forged block's digest beside the true block's hash.
    std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) override {
      Payloads mended(messages.begin(), messages.end());
      for (PayloadRef& message : mended) {
        if (std::ranges::equal(message->bytes(), forged)) message = copy_to_payload(original);
      }
      return CpuBackend::digest(params, mended);
    }

    bool holds(const HashKey& key, const HashEquation& equation) override {
      most_payloads = std::max(most_payloads, equation.payloads.size());
      return !std::exchange(errs_once, false) && CpuBackend::holds(key, equation);
    }

    Bytes forged;
    ByteView original;
    bool errs_once = false;
    std::size_t most_payloads = 0;
  };

  [[nodiscard]] ByteView block(std::size_t index) const {
    return ByteView(content).subspan(index * kBlockBytes, kBlockBytes);
  }

  std::vector<Verdict> store_and_check(std::size_t forged = kBlocks) {
    const auto stream = std::make_shared<MemoryStream>(Bytes(content.size()));
    PacketWork work(manifest, storage::open_block_store(*manifest, stream, backend, 0), backend,
                    VerifyMode::kBatch, 0);
    if (forged < kBlocks) {
      backend.original = block(forged);
      backend.forged = Rng(2).bytes(kBlockBytes);
    }
    swarm::Check batch;
    for (std::size_t i = 0; i < kBlocks; ++i) {
      const PayloadRef payload = copy_to_payload(i == forged ? backend.forged : block(i));
      EXPECT_EQ(work.verify_fold_and_store({{BlockIndex{i}, payload}}).get(), std::vector{true});
      batch.packets.push_back({swarm::PacketId{i}, 0, BlockIndex{i}, unit_vector(1, 0), false, nullptr});
    }
    return work.check(batch);
  }

  const Bytes content = Rng(1).bytes(kBlocks * kBlockBytes);
  const std::shared_ptr<manifest::Manifest> manifest =
      manifest::Manifest::whole(publish_bytes(content, small_blocks(kWords, 8)));
  Watched backend;
};

TEST_F(FoldedBlocks, AreAllGoodAfterABackendsErrorAndAreReadBackAFewAtATime) {
  backend.errs_once = true;
  EXPECT_EQ(store_and_check(), std::vector(kBlocks, Verdict::kGood));
  EXPECT_EQ(backend.most_payloads, ceil_div(PacketWork::kReadBackBytes, kBlockBytes));
}

TEST_F(FoldedBlocks, OnlyTheFalseOneIsBadWhereverItIs) {
  for (const std::size_t forged : {std::size_t{0}, kBlocks / 2, kBlocks - 1}) {
    const std::vector<Verdict> verdicts = store_and_check(forged);
    EXPECT_EQ(verdicts[forged], Verdict::kBad);
    EXPECT_EQ(std::ranges::count(verdicts, Verdict::kBad), 1);
    EXPECT_NE(verdicts.back(), Verdict::kGood) << "it was not tested apart from the false one";
  }
}

}  // namespace
}  // namespace freshet::test
