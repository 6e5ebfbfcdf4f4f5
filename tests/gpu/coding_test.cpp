
#include "core/coding/coder.hpp"
#include "core/coding/subspace.hpp"
#include "tests/gpu/card_test.hpp"

namespace freshet::test {
namespace {

struct Shape {
  std::size_t words;
  std::size_t inputs;
  std::size_t outputs;
};

constexpr std::array<Shape, 9> kShapes{{{1, 1, 1},
                                        {2, 256, 3},
                                        {3, 5, 0},
                                        {5, 256, 256},
                                        {127, 7, 5},
                                        {128, 2, 2},
                                        {129, 33, 9},
                                        {2048, 32, 4},
                                        {8192, 3, 2}}};

class CardCoding : public CardTest {
 protected:
  void expect_mixes_equal_cpu(const std::function<Coefficients(std::size_t)>& weights) {
    std::vector<MixJob> jobs;
    for (const Shape& shape : kShapes) {
      MixJob& job = jobs.emplace_back(MixJob{shape.words, tricky_payloads(shape.inputs, shape.words), {}});
      for (std::size_t row = 0; row < shape.outputs; ++row) job.weights.append_row(weights(shape.inputs));
    }
    const std::vector<Payloads> expected = cpu.mix(jobs);
    for (MixJob& job : jobs) job.inputs = scattered(job.inputs);
    const std::vector<Payloads> together = card->mix(jobs);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      EXPECT_TRUE(same_payloads(together[i], expected[i])) << i;
      EXPECT_TRUE(same_payloads(card->mix({&jobs[i], 1}).front(), expected[i])) << i;
    }
  }

  // Every third packet is a source block.
  DecodeJob decode_job(const Payloads& blocks, std::size_t words) {
    MixJob encoding{words, blocks, {}};
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      encoding.weights.append_row(i % 3 == 2 ? unit_vector(blocks.size(), i)
                                             : mixing_weights(blocks.size(), rng));
    }
    Payloads packets = cpu.mix({&encoding, 1}).front();
    for (std::size_t i = 2; i < blocks.size(); i += 3) packets[i] = blocks[i];
    return {words, scattered(packets), encoding.weights, {}};
  }
};

TEST_F(CardCoding, MixingWeightsEqualTheCpu) {
  expect_mixes_equal_cpu([&](std::size_t count) { return mixing_weights(count, rng); });
}

TEST_F(CardCoding, WeightsEitherSideOfOneLimbEqualTheCpu) {
  for (const std::uint64_t weight : {0xffffffffULL, 0x100000000ULL}) {
    expect_mixes_equal_cpu([&](std::size_t count) { return Coefficients(count, Scalar::from_u64(weight)); });
  }
}

TEST_F(CardCoding, FullWeightsEqualTheCpuAcrossChunks) {
  card = gpu::open_card({.memory_bytes = std::size_t{64} << 20});
  expect_mixes_equal_cpu([&](std::size_t count) { return tricky_scalars(count, rng); });
}

TEST_F(CardCoding, EmptyBatchesGiveNothing) {
  EXPECT_TRUE(card->mix({}).empty());
  EXPECT_TRUE(card->decode({}).empty());
}

TEST_F(CardCoding, DecodingRecoversTheWantedBlocks) {
  std::vector<DecodeJob> jobs;
  std::vector<Payloads> expected;
  for (const Shape& shape : kShapes) {
    Payloads blocks{copy_to_payload(Bytes(shape.words * kSourceWordBytes, 0xff))};
    while (blocks.size() < shape.inputs) blocks.push_back(copy_to_payload(rng.bytes(blocks[0]->size())));
    DecodeJob& job = jobs.emplace_back(decode_job(blocks, shape.words));
    expected.emplace_back();
    for (std::size_t block = shape.outputs; block-- > 0;) {
      job.wanted.push_back(block);
      expected.back().push_back(blocks[block]);
    }
  }
  const std::vector<Payloads> decoded = card->decode(jobs);
  for (std::size_t i = 0; i < jobs.size(); ++i) EXPECT_TRUE(same_payloads(decoded[i], expected[i])) << i;
}

TEST_F(CardCoding, ABlockWithAWordTooWideComesBackNull) {
  Coefficients words(130, Scalar::from_u64(7));
  const PayloadRef fitting = coded_payload(words);
  words.back() = {{0, 0, 0, std::uint64_t{1} << 56}};
  DecodeJob job = decode_job({fitting, coded_payload(words)}, words.size());
  job.wanted = {0, 1};
  const Payloads decoded = card->decode({&job, 1}).front();
  EXPECT_TRUE(decoded[0] && !decoded[1]);
  EXPECT_TRUE(same_payloads(decoded, cpu.decode({&job, 1}).front()));
}

}  // namespace
}  // namespace freshet::test
