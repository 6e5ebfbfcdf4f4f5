#include <gtest/gtest.h>

#include "core/digest/parsha256.hpp"
#include "core/digest/sha256.hpp"
#include "core/digest/sha256_rows.hpp"
#include "core/util/random.hpp"
#include "tests/core/isa_test.hpp"
#include "tests/support/vectors.hpp"

namespace freshet::test {
namespace {

// RFC 2104, with keys on both sides of SHA-256's block of 64 bytes.
TEST(HmacSha256, MatchesItsDefinition) {
  Rng rng(1);
  for (const std::size_t key_bytes : {1, 16, 32, 63, 64, 65, 200}) {
    const Bytes key = rng.bytes(key_bytes);
    const Digest key_digest = sha256(key);
    const auto padded_with = [&](std::uint8_t pad) {
      const ByteView used = key.size() > 64 ? ByteView(key_digest) : ByteView(key);
      Bytes block(64, pad);
      for (std::size_t i = 0; i < used.size(); ++i) block[i] ^= used[i];
      return block;
    };
    for (const std::size_t message_bytes : {0, 1, 55, 56, 64, 1500}) {
      const Bytes message = rng.bytes(message_bytes);
      EXPECT_EQ(hmac_sha256(key, message),
                sha256_of_parts({padded_with(0x5c), sha256_of_parts({padded_with(0x36), message})}))
          << key_bytes << " and " << message_bytes << " bytes";
    }
  }
}

TEST(Parsha256, MatchesTheVectors) {
  const auto vectors = own_vectors("parsha256.json", "vectors");
  ASSERT_EQ(vectors.size(), 74U);
  for (const VectorCase& vector : vectors) {
    const Bytes message = parsha_message(vector);
    const ParshaParams params{vector.number("T"), vector.number("l")};
    EXPECT_EQ(ParshaShape::of(message.size(), params).padded_bytes, vector.number("padded_length"));
    for (const Isa isa : kEveryIsa) {
      if (!cpu_has(isa)) continue;
      EXPECT_EQ(to_hex(parsha256(message, params, isa)), vector.text("digest")) << message.size();
    }
  }
}

class Parsha256Kernel : public IsaTest {};
INSTANTIATE_TEST_SUITE_P(, Parsha256Kernel, testing::ValuesIn(kEveryIsa.begin() + 1, kEveryIsa.end()),
                         name_of_isa);

TEST_P(Parsha256Kernel, MatchesThePortablePath) {
  Rng rng(1);
  for (int round = 0; round < 500; ++round) {
    const Bytes message = rng.bytes(rng.below(6000));
    const ParshaParams params{static_cast<unsigned>(1 + rng.below(7)),
                              static_cast<unsigned>(128 * rng.below(3))};
    ASSERT_EQ(parsha256(message, params, GetParam()), parsha256(message, params, Isa::kPortable));
  }
}

#ifdef __x86_64__
// A CPU with SHA-NI never picks this kernel.
TEST(Parsha256, EightLanesMatchThePortablePath) {
  if (!cpu_has(Isa::kAvx2)) GTEST_SKIP() << "this CPU has no AVX2";
  for (std::size_t lanes = 1; lanes <= 33; ++lanes) {
    const Bytes input = Rng(lanes).bytes(3 * lanes * kPieceBytes);
    const auto pieces = [&](std::size_t which) {
      return Pieces{&input[which * kPieceBytes], 3 * kPieceBytes};
    };
    const CompressionRow row{pieces(0), pieces(1), pieces(2), lanes};
    Bytes expected(lanes * kPieceBytes);
    Bytes actual(expected.size());
    pick_compress_row(Isa::kPortable)(row, expected.data());
    detail::compress_row_in_lanes<8>(row, actual.data());
    ASSERT_EQ(actual, expected) << lanes;
  }
}
#endif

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
