#include "core/digest/parsha256.hpp"
#include "tests/gpu/card_test.hpp"
#include "tests/support/vectors.hpp"

namespace freshet::test {
namespace {

using CardDigest = CardTest;

TEST_F(CardDigest, MatchesTheKnownAnswers) {
  const std::vector<VectorCase> vectors = own_vectors("parsha256.json", "vectors");
  ASSERT_FALSE(vectors.empty());
  for (const VectorCase& vector : vectors) {
    const Payloads message{copy_to_payload(parsha_message(vector))};
    const Digest digest = card->digest({vector.number("T"), vector.number("l")}, message).front();
    EXPECT_EQ(to_hex(digest), vector.text("digest"));
  }
}

TEST_F(CardDigest, EqualsTheCpuForEveryShape) {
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
      ASSERT_EQ(card->digest(params, placed), cpu.digest(params, messages)) << height << " " << iv_bits;
    }
  }
}

TEST_F(CardDigest, EqualsTheCpuForAnyBatchSize) {
  card = gpu::open_card({.memory_bytes = std::size_t{64} << 20});  // Small chunks, so that lanes rotate.
  for (const auto& [count, size] : {std::pair{0, 0}, {1, 63488}, {101, 63488}, {257, 31}, {67, 500}}) {
    Payloads messages;
    for (int i = 0; i < count; ++i) messages.push_back(copy_to_payload(rng.bytes(size)));
    EXPECT_EQ(card->digest(kBlockDigestParams, scattered(messages)),
              cpu.digest(kBlockDigestParams, messages));
  }
}

TEST_F(CardDigest, RefusesParametersThatDoNotExist) {
  EXPECT_THROW(card->digest({0, 0}, {}), Error);
  EXPECT_THROW(card->digest({4, 64}, {}), Error);
}

}  // namespace
}  // namespace freshet::test
