#include <future>
#include <numeric>

#include "core/coding/coder.hpp"
#include "core/coding/subspace.hpp"
#include "core/digest/parsha256.hpp"
#include "core/field/scalar32.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/big_int.hpp"

namespace freshet::test {
namespace {

template <int N>
mpz_class big_limbs(const Limbs<N>& value) {
  return big(std::bit_cast<std::array<std::uint8_t, sizeof(value)>>(value));
}

template <int N>
void expect_reduction_matches_gmp(unsigned spare_bits) {
  Rng rng(3);
  for (int trial = 0; trial < 2000; ++trial) {
    auto value = rng.next<Limbs<N>>();
    for (std::uint32_t& limb : value.limb) {
      if (trial == 0 || rng.below(2) == 0) limb = trial % 2 == 0 ? 0xffffffff : 0;
    }
    value[N - 1] >>= spare_bits;
    ASSERT_EQ(digits(to_scalar(scalar32::reduced(value))), mod_q(big_limbs(value)));
  }
}

TEST(Scalar32, ReductionMatchesGmpUpToItsBounds) {
  expect_reduction_matches_gmp<9>(4);
  expect_reduction_matches_gmp<10>(4);
  expect_reduction_matches_gmp<13>(5);
  expect_reduction_matches_gmp<17>(6);
}

TEST(Scalar32, OperationsMatchGmp) {
  Rng rng(4);
  for (const Scalar& value : tricky_scalars(1000, rng)) {
    const Scalar32 a = low_limbs<8>(value);
    const Scalar other = tricky_scalars(1, rng).front();
    mpz_class reciprocal;
    if (!value.is_zero()) mpz_invert(reciprocal.get_mpz_t(), big(value).get_mpz_t(), big_q().get_mpz_t());
    ASSERT_EQ(digits(to_scalar(scalar32::vartime_inverse(a))), mod_q(reciprocal));
    ASSERT_EQ(digits(to_scalar(scalar32::negated(a))), mod_q(-big(value)));
    ASSERT_EQ(digits(to_scalar(scalar32::times_256(a))), mod_q(256 * big(value)));
    ASSERT_EQ(digits(to_scalar(scalar32::product(a, low_limbs<8>(other)))), mod_q(big(value) * big(other)));
  }
}

// Long runs of equal bits make the most and the fewest swaps in a round of division steps.
TEST(Scalar32, NumbersAroundEachPowerOfTwoInvert) {
  const Scalar one = Scalar::from_u64(1);
  Scalar power = one;
  for (int bit = 0; bit <= 252; ++bit, power = power + power) {
    for (const Scalar& value : {power, -power, power + one, -power - one, power + power - one}) {
      const Scalar inverse = to_scalar(scalar32::vartime_inverse(low_limbs<8>(value)));
      ASSERT_EQ(mod_q(big(inverse) * big(value)), "1") << bit;
    }
  }
}

TEST(Scalar32, ByteColumnsJoinAsInGmp) {
  Rng rng(5);
  for (int trial = 0; trial < 100; ++trial) {
    std::uint32_t columns[16];
    mpz_class expected;
    for (std::size_t i = 16; i-- > 0;) {
      columns[i] = trial == 0 ? 0x7fffffff : rng.next<std::uint32_t>() >> 1;
      expected = 256 * expected + columns[i];
    }
    ASSERT_EQ(big_limbs(scalar32::join_byte_columns(columns)).get_str(16), expected.get_str(16));
  }
}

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

enum class Vectors { kMixing, kFull, kUnit, kSparse };

// The parameter is whether tensor cores may be used.
class GpuCoding : public GpuTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (gpu) reopen({});
  }

  void reopen(BackendOptions options) {
    options.tensor_cores = GetParam();
    gpu = gpu::open_gpu(options);
  }

  void expect_mixes_equal_cpu(std::span<const Shape> shapes,
                              const std::function<Coefficients(std::size_t)>& weights) {
    std::vector<MixJob> jobs;
    for (const Shape& shape : shapes) {
      MixJob& job = jobs.emplace_back(MixJob{shape.words, tricky_payloads(shape.inputs, shape.words), {}});
      for (std::size_t row = 0; row < shape.outputs; ++row) job.weights.append_row(weights(shape.inputs));
    }
    const std::vector<Payloads> expected = cpu.mix(jobs);
    for (MixJob& job : jobs) job.inputs = scattered(job.inputs);
    const std::vector<Payloads> together = gpu->mix(jobs);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      EXPECT_TRUE(same_payloads(together[i], expected[i])) << i;
      EXPECT_TRUE(same_payloads(gpu->mix({&jobs[i], 1}).front(), expected[i])) << i;
    }
  }

  std::vector<std::size_t> shuffled(std::size_t count) {
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[rng.below(i)]);
    return order;
  }

  // A vector that has `block` in it.
  Coefficients vector_of(Vectors kind, std::size_t blocks, std::size_t block) {
    if (kind == Vectors::kMixing) return mixing_weights(blocks, rng);
    Coefficients vector = kind == Vectors::kFull ? tricky_scalars(blocks, rng) : unit_vector(blocks, block);
    if (kind == Vectors::kSparse) vector[rng.below(blocks)] = random_scalar(rng);
    if (kind != Vectors::kUnit) vector[block] = random_scalar(rng);
    return vector;
  }

  // Each packet is of one of `kinds`. Those with a unit vector are the blocks themselves, in no order.
  DecodeJob decode_job(const Payloads& blocks, std::size_t words, const std::vector<Vectors>& kinds) {
    MixJob encoding{words, blocks, {}};
    const std::vector<std::size_t> order = shuffled(blocks.size());
    for (const std::size_t block : order) {
      encoding.weights.append_row(vector_of(kinds[rng.below(kinds.size())], blocks.size(), block));
    }
    Payloads packets = cpu.mix({&encoding, 1}).front();
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (std::ranges::equal(encoding.weights.row(i), unit_vector(order.size(), order[i]))) {
        packets[i] = blocks[order[i]];
      }
    }
    return {words, scattered(packets), encoding.weights, {}};
  }

  Payloads source_blocks(std::size_t count, std::size_t words) {
    Payloads blocks{copy_to_payload(Bytes(words * kSourceWordBytes, 0xff))};
    while (blocks.size() < count) blocks.push_back(copy_to_payload(rng.bytes(words * kSourceWordBytes)));
    return blocks;
  }

  void expect_wanted_blocks_return(std::span<const Shape> shapes, const std::vector<Vectors>& kinds) {
    std::vector<DecodeJob> jobs;
    std::vector<Payloads> expected;
    for (const Shape& shape : shapes) {
      const Payloads blocks = source_blocks(shape.inputs, shape.words);
      DecodeJob& job = jobs.emplace_back(decode_job(blocks, shape.words, kinds));
      job.wanted = shuffled(shape.inputs);
      job.wanted.resize(shape.outputs);
      expected.emplace_back();
      for (const std::size_t block : job.wanted) expected.back().push_back(blocks[block]);
    }
    const std::vector<Payloads> decoded = gpu->decode(jobs);
    for (std::size_t i = 0; i < jobs.size(); ++i) EXPECT_TRUE(same_payloads(decoded[i], expected[i])) << i;
  }

  const std::vector<Vectors> all_kinds{Vectors::kMixing, Vectors::kFull, Vectors::kUnit, Vectors::kSparse};
};

INSTANTIATE_TEST_SUITE_P(Gpu, GpuCoding, testing::Bool(), [](const testing::TestParamInfo<bool>& tensor) {
  return tensor.param ? "TensorCores" : "IntegerUnits";
});

TEST_P(GpuCoding, SmokeMixesAndDecodes) {
  constexpr std::array<Shape, 2> kSmall{{{37, 35, 9}, {130, 3, 2}}};
  expect_mixes_equal_cpu(kSmall, [&](std::size_t count) { return mixing_weights(count, rng); });
  expect_wanted_blocks_return(kSmall, all_kinds);
}

TEST_P(GpuCoding, MixingWeightsEqualTheCpu) {
  expect_mixes_equal_cpu(kShapes, [&](std::size_t count) { return mixing_weights(count, rng); });
}

TEST_P(GpuCoding, WeightsEitherSideOfOneLimbEqualTheCpu) {
  for (const std::uint64_t weight : {0xffffffffULL, 0x100000000ULL}) {
    expect_mixes_equal_cpu(kShapes,
                           [&](std::size_t count) { return Coefficients(count, Scalar::from_u64(weight)); });
  }
}

TEST_P(GpuCoding, FullWeightsEqualTheCpuAcrossChunks) {
  reopen({.memory_bytes = std::size_t{64} << 20});
  expect_mixes_equal_cpu(kShapes, [&](std::size_t count) { return tricky_scalars(count, rng); });
}

TEST_P(GpuCoding, InputCountsEitherSideOfTheTensorLimitEqualTheCpu) {
  expect_mixes_equal_cpu(std::array<Shape, 2>{{{19, 256, 33}, {19, 257, 33}}},
                         [](std::size_t count) { return Coefficients(count, Scalar::from_u64(0xffffffff)); });
  expect_mixes_equal_cpu(std::array<Shape, 2>{{{3, 1024, 2}, {3, 1025, 2}}},
                         [](std::size_t count) { return Coefficients(count, -Scalar::from_u64(1)); });
}

// So many groups of outputs that each thread block takes several tiles, the last of them short.
TEST_P(GpuCoding, BlocksGoRoundTheirStagesAcrossTiles) {
  const std::vector<Shape> shapes(20, {300, 35, 70});
  expect_mixes_equal_cpu(shapes, [&](std::size_t count) { return mixing_weights(count, rng); });
  expect_wanted_blocks_return(std::vector<Shape>(32, {700, 21, 21}), all_kinds);
}

// These take one launch, with every shape of the last panel.
TEST_P(GpuCoding, SmokeSmallGenerationsOfEachSizeDecodeInOneBatch) {
  std::vector<Shape> shapes;
  for (std::size_t blocks = 1; blocks <= 32; ++blocks) shapes.push_back({2, blocks, blocks});
  expect_wanted_blocks_return(shapes, all_kinds);
}

TEST_P(GpuCoding, EmptyBatchesGiveNothing) {
  EXPECT_TRUE(gpu->mix({}).empty());
  EXPECT_TRUE(gpu->decode({}).empty());
  expect_wanted_blocks_return(std::array<Shape, 1>{{{3, 5, 0}}}, all_kinds);
}

TEST_P(GpuCoding, DecodingRecoversTheWantedBlocks) {
  expect_wanted_blocks_return(kShapes, {Vectors::kMixing});
  expect_wanted_blocks_return(kShapes, {Vectors::kUnit});
  expect_wanted_blocks_return(kShapes, all_kinds);
}

// Enough coefficients, too, for the batch to be shared among threads.
TEST_P(GpuCoding, GenerationsOfManySizesDecodeInOneBatch) {
  std::vector<Shape> shapes;
  for (std::size_t blocks = 1; blocks <= kMaxGenerationBlocks; blocks += blocks < 66 ? 1 : 14) {
    shapes.push_back({2, blocks, blocks});
  }
  expect_wanted_blocks_return(shapes, all_kinds);
}

TEST_P(GpuCoding, ThreadsDecodeAtOnce) {
  const Payloads blocks = source_blocks(40, 300);
  DecodeJob job = decode_job(blocks, 300, all_kinds);
  job.wanted.resize(blocks.size());
  std::iota(job.wanted.begin(), job.wanted.end(), 0);
  std::array<std::future<Payloads>, 8> calls;
  for (auto& call : calls)
    call = std::async(std::launch::async, [&] { return gpu->decode({&job, 1}).front(); });
  for (auto& call : calls) EXPECT_TRUE(same_payloads(call.get(), blocks));
}

TEST_P(GpuCoding, DependentPacketsAreRefused) {
  for (const std::size_t blocks : std::array<std::size_t, 3>{3, 32, 70}) {
    DecodeJob job = decode_job(source_blocks(blocks, 2), 2, {Vectors::kFull});
    job.wanted = {0};
    std::ranges::copy(job.vectors.row(0), job.vectors.row(blocks / 2).begin());
    EXPECT_THROW(gpu->decode({&job, 1}), std::logic_error);
  }
}

TEST_P(GpuCoding, ABlockWithAWordTooWideComesBackNull) {
  Coefficients words(130, Scalar::from_u64(7));
  const PayloadRef fitting = coded_payload(words);
  words.back() = {{0, 0, 0, std::uint64_t{1} << 56}};
  DecodeJob job = decode_job({fitting, coded_payload(words)}, words.size(), {Vectors::kMixing});
  job.wanted = {0, 1};
  const Payloads decoded = gpu->decode({&job, 1}).front();
  EXPECT_TRUE(decoded[0] && !decoded[1]);
  EXPECT_TRUE(same_payloads(decoded, cpu.decode({&job, 1}).front()));
}

using GpuFold = GpuTest;

TEST_F(GpuFold, SmokeSeveralUnfinishedFoldsMatchTheCpu) {
  std::vector<std::pair<Pending<Folded>, Folded>> folds;
  for (const std::size_t words : {1, 33, 2048}) {
    for (const std::size_t count : {1, 9, 40}) {
      const Payloads inputs = tricky_payloads(count, words);
      FoldJob job{words, inputs, Coefficients(count), rng.below(count + 1), kBlockDigestParams};
      for (Scalar& weight : job.weights) weight = {{rng.next(), rng.next(), 0, 0}};
      job.weights.front() = {{~std::uint64_t{0}, ~std::uint64_t{0}, 0, 0}};
      job.weights.back() = Scalar::from_u64(1);
      Folded expected = cpu.fold(job).get();
      job.inputs = scattered(inputs);
      folds.emplace_back(gpu->fold(job), std::move(expected));
      std::ignore = gpu->fold(job);  // Abandoned.
    }
  }
  for (auto& [folding, expected] : folds) {
    const Folded result = std::move(folding).get();
    EXPECT_TRUE(same_payloads({result.sum}, {expected.sum}));
    EXPECT_EQ(result.digests, expected.digests);
  }
}

TEST_F(GpuFold, ReadsARecordThatWasOpenedInPinnedMemory) {
  const PayloadRef block = copy_to_payload(rng.bytes(2048 * kSourceWordBytes));
  RecordJob record{rng.next<RecordSeal>(), block};
  record = {record.seal, pinned(cpu.seal({&record, 1}).front()), true};
  const Payloads opened = cpu.open({&record, 1});
  ASSERT_EQ(opened.front(), record.input);
  const Folded result = gpu->fold({2048, opened, {Scalar::from_u64(5)}, 1, kBlockDigestParams}).get();
  const Folded expected = cpu.fold({2048, {block}, {Scalar::from_u64(5)}, 1, kBlockDigestParams}).get();
  EXPECT_TRUE(same_payloads({result.sum}, {expected.sum}));
  EXPECT_EQ(result.digests, expected.digests);
}

}  // namespace
}  // namespace freshet::test
