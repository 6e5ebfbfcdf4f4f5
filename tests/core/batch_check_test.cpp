#include "core/hash/batch_check.hpp"

#include <deque>

#include <gtest/gtest.h>

#include "core/coding/coder.hpp"
#include "tests/support/generation.hpp"

namespace freshet::test {
namespace {

constexpr std::size_t kPacketWords = 6;

// Forty packets of two generations from five senders; every fourth is a source block.
class BatchCheck : public testing::TestWithParam<VerifyMode> {
 protected:
  BatchCheck() {
    for (std::size_t i = 0; i < 40; ++i) {
      const SourceBlocks& generation = generations[i % 2];
      const std::size_t blocks = generation.blocks.size();
      const CodedPacket& packet = sent.emplace_back(
          i % 4 == 0 ? generation.source(rng.below(blocks)) : generation.encode(mixing_weights(blocks, rng)));
      packets.push_back({i % 5, generation.hashes, packet.vector, packet.payload});
    }
  }

  void add_to_first_word(std::size_t packet, const Scalar& error) {
    Bytes bytes = contents(packets[packet].payload);
    (Scalar::from_bytes(bytes.data(), 32) + error).to_bytes(bytes.data(), 32);
    packets[packet].payload = copy_to_payload(bytes);
  }

  // Exactly the senders of `polluted` are convicted, by a polluted packet, and lose all such packets.
  void expect_polluted(const std::set<std::size_t>& polluted) {
    CpuBackend backend;
    const std::vector<Verdict> verdicts = check_packets(backend, *key, packets, GetParam(), rng);
    std::set<std::uint64_t> liars;
    std::set<std::uint64_t> convicted;
    for (const std::size_t i : polluted) liars.insert(packets[i].sender);
    for (std::size_t i = 0; i < packets.size(); ++i) {
      if (verdicts[i] == Verdict::kBad) convicted.insert(packets[i].sender);
      EXPECT_NE(verdicts[i], polluted.contains(i) ? Verdict::kGood : Verdict::kBad) << i;
      EXPECT_TRUE(verdicts[i] == Verdict::kGood || liars.contains(packets[i].sender)) << i;
    }
    EXPECT_EQ(convicted, liars);
  }

  Rng rng{1};
  std::shared_ptr<const HashKey> key = HashKey::derive_public(ristretto255(), kPacketWords);
  std::array<SourceBlocks, 2> generations{SourceBlocks(*key, 8, rng), SourceBlocks(*key, 3, rng)};
  std::deque<CodedPacket> sent;
  std::vector<UncheckedPacket> packets;
};

INSTANTIATE_TEST_SUITE_P(, BatchCheck, testing::Values(VerifyMode::kBatch, VerifyMode::kEach),
                         [](const auto& mode) {
                           return mode.param == VerifyMode::kBatch ? "Batch" : "Each";
                         });

TEST_P(BatchCheck, PassesHonestPackets) { expect_polluted({}); }

// Calls are counted, because a wrong exponent would be hidden by checking each packet again alone.
TEST_P(BatchCheck, PassesCoefficientsEitherSideOfOneLimbAtOnce) {
  struct CountingBackend : CpuBackend {
    bool holds(const HashKey& key, const HashEquation& equation) override {
      ++calls;
      return CpuBackend::holds(key, equation);
    }
    int calls = 0;
  } backend;
  const std::array edges{Scalar::from_u64(~std::uint64_t{0}), Scalar{{0, 1, 0, 0}}, -Scalar::from_u64(1),
                         Scalar{}};
  for (std::size_t i = 0; i < 60; ++i) {
    Coefficients vector(generations[0].blocks.size(), edges[0]);
    for (std::size_t block = 2; block < vector.size(); ++block)
      vector[block] = edges.at(rng.below(edges.size()));
    const CodedPacket& packet = sent.emplace_back(generations[0].encode(vector));
    packets.push_back({i % 5, generations[0].hashes, packet.vector, packet.payload});
  }
  EXPECT_EQ(check_packets(backend, *key, packets, GetParam(), rng),
            std::vector(packets.size(), Verdict::kGood));
  EXPECT_EQ(backend.calls, GetParam() == VerifyMode::kBatch ? 1 : 0);
}

TEST_P(BatchCheck, CatchesOneFlippedBitInAnyPacket) {
  for (std::size_t i = 0; i < packets.size(); ++i) {
    packets[i].payload = with_bit_flipped(sent[i].payload, rng.below(8 * sent[i].payload->size()));
    expect_polluted({i});
    packets[i].payload = sent[i].payload;
  }
}

TEST_P(BatchCheck, CatchesSeveralLiarsAtOnce) {
  const std::set<std::size_t> polluted{1, 6, 13, 39};
  for (const std::size_t i : polluted) add_to_first_word(i, random_scalar(rng));
  expect_polluted(polluted);
}

TEST_P(BatchCheck, CatchesErrorsThatCancelInAPlainSum) {
  const Scalar error = random_scalar(rng);
  add_to_first_word(1, error);
  add_to_first_word(11, -error);
  expect_polluted({1, 11});
}

TEST_P(BatchCheck, CatchesAGoodPayloadUnderAFalseVector) {
  packets[3].vector = sent[5].vector;
  expect_polluted({3});
}

TEST_P(BatchCheck, RefusesAWordThatIsRightOnlyModuloQ) {
  Bytes bytes = contents(packets[2].payload);
  Scalar word = Scalar::from_bytes(bytes.data(), 32);
  std::uint8_t carry = 0;
  for (int i = 0; i < 4; ++i) word.limb[i] = add_carry(word.limb[i], Scalar::modulus().limb[i], carry);
  word.to_bytes(bytes.data(), 32);
  packets[2].payload = copy_to_payload(bytes);
  expect_polluted({2});
}

// A GPU that has gone wrong.
class MistakenBackend final : public CpuBackend {
 public:
  bool holds(const HashKey& /*key*/, const HashEquation& /*equation*/) override { return false; }
  Bytes hash(const HashKey& /*key*/, std::span<const PayloadRef> payloads) override {
    return Bytes(32 * payloads.size());
  }
};

TEST_P(BatchCheck, ConvictsNobodyOnTheBackendsWordAlone) {
  MistakenBackend backend;
  EXPECT_EQ(check_packets(backend, *key, packets, GetParam(), rng),
            std::vector(packets.size(), Verdict::kGood));
}

}  // namespace
}  // namespace freshet::test
