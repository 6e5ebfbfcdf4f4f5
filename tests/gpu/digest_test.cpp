#include "core/digest/parsha256.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/vectors.hpp"

namespace freshet::test {
namespace {

class GpuDigest : public GpuTest {
 protected:
  Payloads random_messages(const std::vector<std::size_t>& sizes) {
    Payloads messages;
    for (const std::size_t size : sizes) messages.push_back(copy_to_payload(rng.bytes(size)));
    return messages;
  }
};

TEST_F(GpuDigest, SmokeEqualsTheCpu) {
  const Payloads messages = random_messages({0, 57, 1000, 1000, 9001, 70001});
  const Payloads placed = scattered(messages);
  EXPECT_EQ(gpu->sha256(placed), cpu.sha256(messages));
  for (const ParshaParams params : {kBlockDigestParams, ParshaParams{9, 128}}) {
    EXPECT_EQ(gpu->digest(params, placed), cpu.digest(params, messages));
  }
}

TEST_F(GpuDigest, MatchesTheKnownAnswers) {
  const std::vector<VectorCase> vectors = own_vectors("parsha256.json", "vectors");
  ASSERT_FALSE(vectors.empty());
  for (const VectorCase& vector : vectors) {
    const Payloads message{copy_to_payload(parsha_message(vector))};
    const Digest digest = gpu->digest({vector.number("T"), vector.number("l")}, message).front();
    EXPECT_EQ(to_hex(digest), vector.text("digest"));
  }
}

TEST_F(GpuDigest, EqualsTheCpuForEveryShape) {
  Payloads messages;
  for (const std::size_t size :
       {0, 1, 31, 64, 65, 80, 81, 96, 97, 160, 191, 224, 225, 480, 992, 4063, 63488, 70001}) {
    messages.push_back(copy_to_payload(rng.bytes(size)));
  }
  for (int i = 0; i < 10; ++i) messages.push_back(copy_to_payload(rng.bytes(rng.below(40000))));
  const Payloads placed = scattered(messages);
  for (const unsigned iv_bits : {0, 128, 256}) {
    for (unsigned height = 1; height <= 9; ++height) {
      const ParshaParams params{height, iv_bits};
      ASSERT_EQ(gpu->digest(params, placed), cpu.digest(params, messages)) << height << " " << iv_bits;
    }
  }
}

TEST_F(GpuDigest, EqualsTheCpuForAnyBatchSize) {
  gpu = gpu::open_gpu({.memory_bytes = std::size_t{64} << 20});  // Small chunks, so that lanes rotate.
  for (const auto& [count, size] : {std::pair{0, 0}, {1, 63488}, {101, 63488}, {257, 31}, {67, 500}}) {
    Payloads messages;
    for (int i = 0; i < count; ++i) messages.push_back(copy_to_payload(rng.bytes(size)));
    EXPECT_EQ(gpu->digest(kBlockDigestParams, scattered(messages)), cpu.digest(kBlockDigestParams, messages));
  }
}

// Bare trees, one byte more, whole rounds, and runs of equal length among them.
TEST_F(GpuDigest, HighTreesEqualTheCpu) {
  const Payloads messages = random_messages(
      {65504, 65505, 98272, 98273, 131040, 300000, 300000, 300000, 100, 1048544, 1500007, 9000001});
  const Payloads placed = scattered(messages);
  for (const unsigned iv_bits : {0, 128, 256}) {
    for (const unsigned height : {9U, 10U, 13U, ~0U}) {
      const ParshaParams params{height, iv_bits};
      ASSERT_EQ(gpu->digest(params, placed), cpu.digest(params, messages)) << height << " " << iv_bits;
    }
  }
}

TEST_F(GpuDigest, Sha256MatchesTheNistVectors) {
  for (const char* file : {"sha256-short.json", "sha256-long.json"}) {
    const auto vectors = public_vectors(file, "cases");
    if (vectors.empty()) GTEST_SKIP() << kNoVectors;
    Payloads messages;
    for (const VectorCase& vector : vectors) messages.push_back(copy_to_payload(vector.hex("msg")));
    const std::vector<Digest> digests = gpu->sha256(messages);
    for (std::size_t i = 0; i < vectors.size(); ++i) EXPECT_EQ(to_hex(digests[i]), vectors[i].text("digest"));
  }
}

TEST_F(GpuDigest, Sha256EqualsOpenSslForAnyLengthAndBatchSize) {
  gpu = gpu::open_gpu({.memory_bytes = std::size_t{64} << 20});  // Small chunks, so that lanes rotate.
  std::vector<std::size_t> sizes{63488, 1500007};
  for (std::size_t size = 0; size < 300; ++size) sizes.push_back(size);
  while (sizes.size() < 5001) sizes.push_back(rng.below(3000));
  const Payloads messages = random_messages(sizes);
  const Payloads placed = scattered(messages);
  for (const std::size_t count : {0, 1, 129, 5001}) {
    EXPECT_EQ(gpu->sha256(std::span(placed).first(count)), cpu.sha256(std::span(messages).first(count)));
  }
}

TEST_F(GpuDigest, RefusesParametersThatDoNotExist) {
  EXPECT_THROW(gpu->digest({0, 0}, {}), Error);
  EXPECT_THROW(gpu->digest({4, 64}, {}), Error);
}

}  // namespace
}  // namespace freshet::test
