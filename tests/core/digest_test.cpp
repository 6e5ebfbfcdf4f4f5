#include <gtest/gtest.h>

#include "core/digest/parsha256.hpp"
#include "core/digest/sha256.hpp"
#include "core/util/random.hpp"
#include "tests/support/vectors.hpp"

namespace freshet::test {
namespace {

TEST(Parsha256, MatchesTheVectors) {
  const auto vectors = own_vectors("parsha256.json", "vectors");
  ASSERT_EQ(vectors.size(), 74U);
  for (const VectorCase& vector : vectors) {
    const Bytes message = parsha_message(vector);
    const ParshaParams params{vector.number("T"), vector.number("l")};
    EXPECT_EQ(ParshaShape::of(message.size(), params).padded_bytes, vector.number("padded_length"));
    for (const Isa isa : {Isa::kPortable, Isa::kAvx2}) {
      EXPECT_EQ(to_hex(parsha256(message, params, isa)), vector.text("digest")) << message.size();
    }
  }
}

TEST(Parsha256, ShaNiMatchesThePortablePath) {
  if (!cpu_has_sha_ni()) GTEST_SKIP() << "this CPU has no SHA-NI";
  Rng rng(1);
  for (int round = 0; round < 500; ++round) {
    const Bytes message = rng.bytes(rng.below(6000));
    const ParshaParams params{static_cast<unsigned>(1 + rng.below(7)),
                              static_cast<unsigned>(128 * rng.below(3))};
    ASSERT_EQ(parsha256(message, params, Isa::kAvx2), parsha256(message, params, Isa::kPortable));
  }
}

TEST(Parsha256, EveryByteAndTheLengthCount) {
  Bytes message = Rng(2).bytes(3001);
  const Digest original = parsha256(message, kBlockDigestParams);
  for (std::uint8_t& byte : message) {
    byte ^= 1;
    ASSERT_NE(parsha256(message, kBlockDigestParams), original);
    byte ^= 1;
  }
  for (std::size_t length = 0; length < 300; ++length) {
    ASSERT_NE(parsha256(Bytes(length), kBlockDigestParams), parsha256(Bytes(length + 1), kBlockDigestParams));
  }
}

TEST(Parsha256, TakesAnyHeightButZero) {
  const Bytes message(1000, 7);
  EXPECT_EQ(parsha256(message, {~0U, 0}), parsha256(message, {3, 0}));
  EXPECT_THROW(parsha256(message, {0, 0}), Error);
  EXPECT_THROW(parsha256(message, {3, 64}), Error);
}

TEST(Sha256, MatchesTheNistVectors) {
  for (const char* file : {"sha256-short.json", "sha256-long.json"}) {
    const auto vectors = public_vectors(file, "cases");
    if (vectors.empty()) GTEST_SKIP() << kNoVectors;
    for (const VectorCase& vector : vectors)
      EXPECT_EQ(to_hex(sha256(vector.hex("msg"))), vector.text("digest"));
  }
}

}  // namespace
}  // namespace freshet::test
