#include <future>

#include "core/cipher/ghash.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/vectors.hpp"

namespace freshet::test {
namespace {

using aes256::Block;
using Jobs = std::vector<RecordJob>;

// GCM of one block, straight from its definition, on the kernel's arithmetic.
std::array<Block, 2> seal_one_block(const RecordSeal& seal, const Block& plain) {
  static constexpr aes256::RoundTable kTable = aes256::round_table();
  const auto table = [](std::uint32_t word, int byte) { return kTable.entry[word >> 8 * byte & 0xff]; };
  aes256::RoundKeys keys{};
  aes256::expand_key(table, std::bit_cast<aes256::Key>(seal.key), keys);
  const auto key_stream = [&](std::uint32_t counter) {
    Block block{{0, 0, 0, counter << 24}};
    std::memcpy(&block, seal.nonce.data(), seal.nonce.size());
    return aes256::encrypt(table, keys, block);
  };
  const Block cipher = plain ^ key_stream(2);
  const Block bit_lengths{{0, 128U << 24, 0, 128U << 24}};
  const ghash::Element hash_key = ghash::to_element(aes256::encrypt(table, keys, {}));
  ghash::Element sum{};
  for (const Block& block : {std::bit_cast<Block>(seal.header), cipher, bit_lengths}) {
    sum = (sum + ghash::to_element(block)) * hash_key;
  }
  return {cipher, ghash::to_block(sum) ^ key_stream(1)};
}

TEST(GcmArithmetic, EqualsOpenSsl) {
  Rng rng(1);
  for (int round = 0; round < 500; ++round) {
    const auto seal = rng.next<RecordSeal>();
    const auto plain = rng.next<std::array<std::uint8_t, 16>>();
    std::array<std::uint8_t, 32> expected{};
    gcm_seal(seal.key, seal.nonce, seal.header, plain, expected, Isa::kPortable);
    ASSERT_EQ(std::bit_cast<decltype(expected)>(seal_one_block(seal, std::bit_cast<Block>(plain))), expected);
  }
}

// Squaring spreads the bits, and all ones make the most carries.
TEST(GcmArithmetic, NoCarryReachesTheNextColumn) {
  EXPECT_EQ(ghash::carryless_product(0xffffffff, 0xffffffff), 0x5555555555555555U);
}

class GpuCipher : public GpuTest {
 protected:
  // Each under its own key.
  Jobs random_jobs(const std::vector<std::size_t>& sizes) {
    Jobs jobs;
    for (const std::size_t size : sizes) {
      jobs.push_back({rng.next<RecordSeal>(), copy_to_payload(rng.bytes(size))});
    }
    return jobs;
  }

  static Payloads inputs_of(const Jobs& jobs) {
    Payloads inputs;
    for (const RecordJob& job : jobs) inputs.push_back(job.input);
    return inputs;
  }

  static Jobs with_inputs(Jobs jobs, const Payloads& inputs) {
    for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].input = inputs[i];
    return jobs;
  }

  void expect_equal_to_openssl(const Jobs& jobs) {
    const Payloads plain = inputs_of(jobs);
    const Payloads sealed = cpu.seal(jobs);
    EXPECT_TRUE(same_payloads(gpu->seal(with_inputs(jobs, scattered(plain))), sealed));
    EXPECT_TRUE(same_payloads(gpu->open(with_inputs(jobs, scattered(sealed))), plain));
  }
};

TEST_F(GpuCipher, SmokeEqualsOpenSsl) { expect_equal_to_openssl(random_jobs({0, 1, 16, 33, 8192, 9001})); }

// The interface fixes the key at 256 bits and the header at 16 bytes.
TEST_F(GpuCipher, MatchesTheNistVectors) {
  const auto vectors = public_vectors("aes-gcm.json", "cases");
  if (vectors.empty()) GTEST_SKIP() << kNoVectors;
  std::size_t used = 0;
  for (const VectorCase& vector : vectors) {
    if (vector.hex("key").size() != sizeof(RecordKey) || vector.hex("aad").size() != kRecordHeaderBytes)
      continue;
    ++used;
    const RecordSeal seal{to_array<32>(vector.hex("key"), "key"), to_array<12>(vector.hex("iv"), "iv"),
                          to_array<16>(vector.hex("aad"), "aad")};
    const PayloadRef sealed = copy_to_payload(from_hex(vector.text("ct") + vector.text("tag")));
    const PayloadRef plain = vector.text("pt") == "null" ? nullptr : copy_to_payload(vector.hex("pt"));
    EXPECT_TRUE(same_payloads(gpu->open(Jobs{{seal, sealed}}), {plain}));
    if (!plain) continue;
    EXPECT_TRUE(same_payloads(gpu->seal(Jobs{{seal, plain}}), {sealed}));
  }
  EXPECT_GT(used, 0U);
}

TEST_F(GpuCipher, EqualsOpenSslAtEveryEdgeOfLength) {
  std::vector<std::size_t> sizes;
  for (std::size_t size = 0; size <= 80; ++size) sizes.push_back(size);
  for (const std::size_t edge : {512, 4096, 8192, 16384, 63488, 65536, 262144}) {
    for (const std::size_t below : {0, 1, 16, 17, 32, 33, 48, 49}) sizes.push_back(edge + 16 - below);
  }
  for (int i = 0; i < 20; ++i) sizes.push_back(rng.below(262144));
  expect_equal_to_openssl(random_jobs(sizes));
}

TEST_F(GpuCipher, EqualsOpenSslForAnyBatchSize) {
  gpu = gpu::open_gpu({.memory_bytes = std::size_t{64} << 20});  // Small chunks, so that lanes rotate.
  for (const auto& [count, size] : {std::pair{0, 0}, {1, 65536}, {33, 500}, {101, 63488}, {5001, 31}}) {
    expect_equal_to_openssl(random_jobs(std::vector<std::size_t>(count, size)));
  }
}

TEST_F(GpuCipher, SealsOncePinnedMemoryHasRunOut) {
  constexpr std::size_t kBudget = std::size_t{64} << 20;
  gpu = gpu::open_gpu({.memory_bytes = kBudget});
  Payloads hoard;
  for (std::size_t taken = 0; taken < kBudget; taken += 60000) hoard.push_back(gpu->allocate(60000).payload);
  expect_equal_to_openssl(random_jobs({65536, 5, 63488}));
}

TEST_F(GpuCipher, AnyFlippedBitIsCaughtAndSparesItsNeighbours) {
  Jobs batch;
  Payloads expected;
  // Every bit of a short record; in a long one, a stride that reaches every thread.
  for (const auto& [size, stride] : {std::pair{41, 1}, {9000, 101}}) {
    const Jobs plain = random_jobs({static_cast<std::size_t>(size)});
    const RecordJob good{plain[0].seal, cpu.seal(plain).front()};
    const auto add = [&](const RecordJob& damaged) {
      batch.insert(batch.end(), {damaged, good});
      expected.insert(expected.end(), {nullptr, plain[0].input});
    };
    for (std::size_t bit = 0; bit < 8 * good.input->size(); bit += stride) {
      add({good.seal, with_bit_flipped(good.input, bit)});
    }
    for (std::size_t bit = 0; bit < 8 * sizeof(RecordSeal); bit += stride) {
      auto seal = std::bit_cast<std::array<std::uint8_t, sizeof(RecordSeal)>>(good.seal);
      seal[bit / 8] ^= 1U << bit % 8;
      add({std::bit_cast<RecordSeal>(seal), good.input});
    }
  }
  EXPECT_TRUE(same_payloads(gpu->open(batch), expected));
}

TEST_F(GpuCipher, ThreadsOpenAndResealAtOnce) {
  std::vector<std::future<bool>> threads;
  for (int thread = 0; thread < 8; ++thread) {
    const Jobs jobs = random_jobs(std::vector<std::size_t>(9, 65536));
    threads.push_back(std::async(std::launch::async, [this, jobs, sealed = cpu.seal(jobs)] {
      Payloads resealed = sealed;
      for (int round = 0; round < 10; ++round) {
        const Payloads opened = gpu->open(with_inputs(jobs, resealed));
        if (std::ranges::count(opened, nullptr) != 0) return false;
        resealed = gpu->seal(with_inputs(jobs, opened));
      }
      return static_cast<bool>(same_payloads(resealed, sealed));
    }));
  }
  for (std::future<bool>& thread : threads) EXPECT_TRUE(thread.get());
}

}  // namespace
}  // namespace freshet::test
