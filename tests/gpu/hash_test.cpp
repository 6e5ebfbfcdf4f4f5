#include <thread>

#include "core/coding/coder.hpp"
#include "core/digest/parsha256.hpp"
#include "tests/gpu/gpu_test.hpp"

namespace freshet::test {
namespace {

constexpr std::size_t kSmallBudget = std::size_t{64} << 20;

std::shared_ptr<const HashKey> key_of(std::size_t words) {
  return HashKey::derive_public(ristretto255(), words);
}

using GpuHash = GpuTest;

TEST_F(GpuHash, Smoke) {
  gpu = gpu::open_gpu({.memory_bytes = kSmallBudget});
  const auto key = key_of(33);
  const HashEquation equation = true_equation(*key, 17);
  EXPECT_EQ(gpu->hash(*key, equation.payloads), equation.bases);
  EXPECT_TRUE(gpu->holds(*key, equation));
}

TEST_F(GpuHash, EqualsTheCpuForAnyWidthOfBlock) {
  for (const std::size_t words : {1, 2, 31, 33, 512, 2048, 8192}) {
    const auto key = key_of(words);
    const Payloads payloads = tricky_payloads(words > 512 ? 3 : 13, words);
    EXPECT_EQ(gpu->hash(*key, scattered(payloads)), cpu.hash(*key, payloads)) << words;
  }
}

TEST_F(GpuHash, EqualsTheCpuForAnyBatchSize) {
  gpu = gpu::open_gpu({.memory_bytes = kSmallBudget});  // Small chunks, so that lanes rotate.
  const auto key = key_of(19);
  for (const std::size_t count : {0, 1, 12, 13, 65, 389}) {
    const Payloads payloads = tricky_payloads(count, key->words());
    EXPECT_EQ(gpu->hash(*key, scattered(payloads)), cpu.hash(*key, payloads)) << count;
  }
}

TEST_F(GpuHash, KeysTakeTurnsInASmallBudget) {
  gpu = gpu::open_gpu({.memory_bytes = kSmallBudget});
  for (const std::size_t words : {100, 101, 102, 103, 104, 100, 8192, 101}) {
    const auto key = key_of(words);
    const Payloads payloads = tricky_payloads(2, words);
    EXPECT_EQ(gpu->hash(*key, payloads), cpu.hash(*key, payloads)) << words;
  }
}

TEST_F(GpuHash, ATrueEquationHoldsAndAChangedOneDoesNot) {
  for (const auto& [words, count] : {std::pair{1, 1}, {7, 500}, {32, 16}, {33, 17}, {2048, 5}, {8192, 2}}) {
    const auto key = key_of(words);
    HashEquation equation = true_equation(*key, count);
    EXPECT_TRUE(gpu->holds(*key, equation)) << words;
    append(equation.bases, key->generators().first(32));
    equation.exponents.push_back(Scalar::from_u64(1));
    EXPECT_FALSE(gpu->holds(*key, equation)) << words;
  }
}

TEST_F(GpuHash, OneFlippedBitInAnyPayloadIsCaught) {
  for (const Group* group : all_groups()) {
    const auto key = HashKey::derive_public(*group, 45);
    const HashEquation honest = true_equation(*key, 37);
    ASSERT_TRUE(gpu->holds(*key, honest)) << group->name();
    for (std::size_t i = 0; i < honest.payloads.size(); ++i) {
      const std::size_t bits = 8 * honest.payloads[i]->size();
      for (const std::size_t bit : {std::size_t{0}, rng.below(bits), bits - 1}) {
        HashEquation polluted = honest;
        polluted.payloads[i] = pinned(with_bit_flipped(honest.payloads[i], bit));
        ASSERT_FALSE(gpu->holds(*key, polluted)) << group->name() << " " << i << " " << bit;
      }
    }
  }
}

TEST_F(GpuHash, EveryBitOfABatchCounts) {
  const auto key = key_of(2);
  HashEquation equation = true_equation(*key, 3);
  for (PayloadRef& payload : equation.payloads) {
    const PayloadRef honest = payload;
    for (std::size_t bit = 0; bit < 8 * honest->size(); ++bit) {
      payload = with_bit_flipped(honest, bit);
      ASSERT_FALSE(gpu->holds(*key, equation)) << bit;
    }
    payload = honest;
  }
  EXPECT_TRUE(gpu->holds(*key, equation));
}

TEST_F(GpuHash, FullWidthExponentsAndAnEmptyRightSide) {
  const auto key = key_of(60);
  const Coefficients words = tricky_scalars(key->words(), rng);
  const Bytes generators(key->generators().begin(), key->generators().end());
  const Coefficients one{Scalar::from_u64(1)};
  EXPECT_TRUE(gpu->holds(*key, {{coded_payload(words)}, one, generators, words}));
  EXPECT_FALSE(gpu->holds(*key, {{coded_payload(words)}, one, {}, {}}));
  EXPECT_TRUE(gpu->holds(*key, {{coded_payload(Coefficients(key->words()))}, one, {}, {}}));
}

TEST_F(GpuHash, ARightSideLargerThanTheBudgetGoesInChunks) {
  gpu = gpu::open_gpu({.memory_bytes = std::size_t{64} << 20});
  for (const Group* group : all_groups()) {
    const auto key = HashKey::derive_public(*group, 3);
    const SourceBlocks source(*key, 1, rng);
    HashEquation equation{source.blocks, {Scalar{}}, {}, mixing_weights(40'000, rng)};
    for (const Scalar& exponent : equation.exponents) {
      append(equation.bases, source.hashes);
      equation.weights.front() = equation.weights.front() + exponent;
    }
    EXPECT_TRUE(gpu->holds(*key, equation)) << group->name();
    equation.exponents.back() = {};
    EXPECT_FALSE(gpu->holds(*key, equation)) << group->name();
  }
}

TEST_F(GpuHash, AWordThatIsRightOnlyModuloQIsRefused) {
  const auto key = key_of(33);
  for (const std::size_t at : {0, 31, 32}) {
    Coefficients words(key->words());
    words[at] = Scalar::modulus();
    EXPECT_FALSE(gpu->holds(*key, {{coded_payload(words)}, {Scalar::from_u64(1)}, {}, {}})) << at;
  }
}

TEST_F(GpuHash, ABaseThatIsNoElementIsInvalidData) {
  const auto key = key_of(3);
  HashEquation equation = true_equation(*key, 1);
  for (const char* base : {"0100000000000000000000000000000000000000000000000000000000000000",
                           "edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f"}) {
    equation.bases = from_hex(base);
    EXPECT_THROW(gpu->holds(*key, equation), InvalidData);
  }
}

// Encodes, checks, decodes and digests one generation.
void relay_generation(Backend& backend, const HashKey& key, Rng& rng) {
  const std::size_t blocks = 1 + rng.below(20);
  const SourceBlocks generation(key, blocks, rng);
  EXPECT_EQ(backend.hash(key, generation.blocks), generation.hashes);

  MixJob encoding{key.words(), generation.blocks, {}};
  DecodeJob decoding{key.words(), {}, {}, {}};
  for (std::size_t i = 0; i < blocks; ++i) {
    encoding.weights.append_row(mixing_weights(blocks, rng));
    decoding.wanted.push_back(i);
  }
  decoding.packets = backend.mix({&encoding, 1}).front();
  decoding.vectors = encoding.weights;
  const std::span<const Scalar> vector = decoding.vectors.row(0);
  EXPECT_TRUE(backend.holds(
      key,
      {{decoding.packets[0]}, {Scalar::from_u64(1)}, generation.hashes, {vector.begin(), vector.end()}}));

  const Payloads decoded = backend.decode({&decoding, 1}).front();
  EXPECT_EQ(backend.digest(kBlockDigestParams, decoded),
            CpuBackend().digest(kBlockDigestParams, generation.blocks));
  EXPECT_TRUE(same_payloads(decoded, generation.blocks));
}

TEST_F(GpuHash, EightCallersShareOneBackend) {
  gpu = gpu::open_gpu({.memory_bytes = 4 * kSmallBudget});
  const std::array keys{key_of(40), key_of(129)};
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    callers.emplace_back([&, seed] {
      Rng own(seed);
      for (std::size_t round = 0; round < 6; ++round) relay_generation(*gpu, *keys[(seed + round) % 2], own);
    });
  }
}

}  // namespace
}  // namespace freshet::test
